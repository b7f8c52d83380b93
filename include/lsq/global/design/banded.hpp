// The sums of a banded basis, in O(band²) a row.
#pragma once

#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// Adds a block to the sums, with the responses less Z·pilot unless `pilot` is null.
template <class N, int Size, class T>
void add_band(const DesignStructure<Size>& structure, const BlockReader<T, Size>& block,
              const T* trial, NormalEquations<N, Size>& sums) {
  const Index band = structure.band, k = structure.responses, stride = block.stride();
  const Index step = sums.gram.stride(), rows = block.rows();
  const T unit = sums.standardization.root_unit, *weights = block.weights(),
          *values = block.band(0);
  const Index* start = block.band_start();
  N *ones = sums.gram.column(0), *const second_column = sums.gram.column(1);
  const auto weight = [=](Index i) {
    return N((weights != nullptr ? weights[i] : 1) * unit * unit);
  };

  N total_weight = N(0);
  for (Index i = 0; i < rows; ++i) {
    const Index first = start[i] + 1;
    const N w = weight(i);
    total_weight += w;
    for (Index a = 0; a < band; ++a) {
      const N weighted = w * N(values[a * stride + i]);
      ones[first + a] += weighted;
      N* column = second_column + (first + a - 1) * step + first;
      for (Index b = a; b < band; ++b) {
        column[b] = mul_add(weighted, N(values[b * stride + i]), column[b]);
      }
    }
  }
  ones[0] += total_weight;

  for (Index r = 0; r < k; ++r) {
    const AffineMap<T> map = sums.standardization.maps[structure.response_variable(r)];
    const T* response = block.values()[structure.response_variable(r)];
    N sum = N(0), squares = N(0);
    for (Index i = 0; i < rows; ++i) {
      const Index at = (start[i] + 1) * k + r;
      N y = (N(response[i]) - N(map.centre)) * N(map.scale);
      if (trial != nullptr) {
        y -= N(trial[r]);
        for (Index a = 0; a < band; ++a) y -= N(trial[at + a * k]) * N(values[a * stride + i]);
      }
      const N weighted = weight(i) * y;
      sum += weighted;
      squares += weighted * y;
      N* cross = &sums.cross[at];
      for (Index a = 0; a < band; ++a) cross[a * k] += weighted * N(values[a * stride + i]);
    }
    sums.cross[r] += sum;
    sums.squares[r] += squares;
  }
}

}  // namespace lsq::detail
