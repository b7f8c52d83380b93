// A banded design, as of B-splines: its sums in O(band²) a row, and its predictions.
#pragma once

#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// Adds a block to the sums, with the responses less Z·trial unless that is empty.
template <class N, class T>
void add_band(const DesignStructure& structure, const BlockReader<T>& block,
              const RowMatrix<T>& trial, NormalEquations<N>& sums) {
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
      const Index first = start[i] + 1;
      N y = (N(response[i]) - N(map.centre)) * N(map.scale);
      if (!trial.empty()) {
        y -= N(trial(0, r));
        for (Index a = 0; a < band; ++a) y -= N(trial(first + a, r)) * N(values[a * stride + i]);
      }
      const N weighted = weight(i) * y;
      sum += weighted;
      squares += weighted * y;
      N* cross = &sums.cross(first, r);
      for (Index a = 0; a < band; ++a) cross[a * k] += weighted * N(values[a * stride + i]);
    }
    sums.cross(0, r) += sum;
    sums.squares[r] += squares;
  }
}

template <class T>
class BandedSummer {
 public:
  static Index block_rows(const Design<T>& design, Index rows) {
    return design.block_rows(rows, Stored::nothing);
  }

  BandedSummer(const Pass<T>& pass, Index /*stride*/)
      : pass_(pass), sums_(pass.structure(), pass.standardization) {}

  void clear() { sums_.clear(pass_.structure()); }
  void add(const BlockReader<T>& block) { add_band(pass_.structure(), block, pass_.trial, sums_); }
  void add_to(NormalEquations<T>& sums) {
    if (!pass_.with_gram) sums_.gram.reset(sums_.columns(), pass_.structure().band);
    sums.add(sums_);
  }

 private:
  const Pass<T>& pass_;
  NormalEquations<T> sums_;
};

/// values −= Z·β, for response r.
template <class T>
void subtract_banded(const BlockReader<T>& block, Index band, const RowMatrix<T>& beta, Index r,
                     T* values) {
  for (Index i = 0; i < block.rows(); ++i) {
    const T* factors = &beta(block.band_start()[i] + 1, r);
    gemv_sub<T>(values + i, 1, {block.band(0) + i, block.stride(), factors, beta.cols(), band});
    values[i] -= beta(0, r);
  }
}

/// The working columns of a block as a dense matrix, which comes in as zeros. If it has room for
/// the responses too, its rows are weighted.
template <class T>
void spread_band(const DesignStructure& structure, const Standardization<T>& standardization,
                 const BlockReader<T>& block, MatrixView<T> z) {
  const Index m = structure.columns();
  for (Index i = 0; i < block.rows(); ++i) {
    const T root = z(i, 0) = z.cols > m ? block.roots()[i] * standardization.root_unit : 1;
    for (Index a = 0; a < structure.band; ++a) {
      z(i, block.band_start()[i] + 1 + a) = root * block.band(a)[i];
    }
    for (Index r = 0; m + r < z.cols; ++r) {
      const Index v = structure.response_variable(r);
      const AffineMap<T>& map = standardization.maps[v];
      z(i, m + r) = (block.values()[v][i] - map.centre) * map.scale * root;
    }
  }
}

}  // namespace lsq::detail
