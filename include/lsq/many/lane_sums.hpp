// ZᵀWZ and ZᵀWY of one window in each lane, in extended precision, as rows enter and leave.
#pragma once

#include "lsq/detail/linalg/double_double.hpp"
#include "lsq/many/window_rows.hpp"

namespace lsq::detail {

/// sum += a·b, with the low part of the sum left to grow.
template <class P>
LSQ_INLINE void add_product(DoubleDouble<P>& sum, const DoubleDouble<P>& a, const P& b) {
  const auto product = DoubleDouble<P>::two_product(a.hi, b);
  const auto total = DoubleDouble<P>::two_sum(sum.hi, product.hi);
  sum = {total.hi, sum.lo + (total.lo + mul_add(a.lo, b, product.lo))};
}

template <class P>
LSQ_INLINE void add_product(DoubleDouble<P>& sum, const DoubleDouble<P>& a,
                            const DoubleDouble<P>& b) {
  add_product(sum, a, b.hi);
  sum.lo = mul_add(a.hi, b.lo, sum.lo);
}

template <class P>
LSQ_INLINE P collapsed(const DoubleDouble<P>& x) {
  return fp_barrier(x.hi + x.lo);
}

/// Lane l of pack i changes places with lane i of pack l, for as many packs as there are lanes.
template <class P, int Run = 1>
LSQ_INLINE void transpose_packs(P* packs) {
  if constexpr (Run < P::size) {
    LSQ_UNROLL
    for (int i = 0; i < P::size; ++i) {
      if ((i & Run) != 0) continue;
      const P a = packs[i], b = packs[i + Run];
      packs[i] = shuffle<in_turn<P::size, Run, false>>(a, b);
      packs[i + Run] = shuffle<in_turn<P::size, Run, true>>(a, b);
    }
    transpose_packs<P, 2 * Run>(packs);
  }
}

/// Packs, or pairs of them, in scratch.
template <class Item, class T>
class Packs {
 public:
  explicit Packs(Index size) : numbers_(size * Index{sizeof(Item) / sizeof(T[1])}) {}

  [[nodiscard]] Item* data() { return reinterpret_cast<Item*>(numbers_.data()); }
  Item& operator[](Index i) { return data()[i]; }
  const Item& operator[](Index i) const {
    return reinterpret_cast<const Item*>(numbers_.data())[i];
  }
  void set_zero() { numbers_.assign_zeros(numbers_.size()); }

 private:
  Scratch<T> numbers_;
};

/// Only an intercept can carry what centring takes out.
inline bool is_centred(const DesignStructure& structure, Index v) {
  return structure.implicit_intercept == 0 && !structure.variables[v].pinned;
}

/// The steps β[lower] −= centre·β[column] that turn coefficients of the centred columns into the
/// user's: Horner's scheme for each variable in turn.
inline Scratch<MonomialFactor> uncentring_steps(const DesignStructure& structure) {
  Scratch<MonomialFactor> steps;
  for (Index v = 0; v < structure.response_variable(0); ++v) {
    const Variable& variable = structure.variables[v];
    for (Index power = 1; power <= variable.degree && is_centred(structure, v); ++power) {
      const Index before = steps.size();
      for (Index f = variable.first; f >= 0; f = structure.factors[f].next) {
        if (structure.factors[f].power >= power) steps.push_back(structure.factors[f]);
      }
      std::reverse(steps.begin() + before, steps.end());
    }
  }
  return steps;
}

/// Columns are numbered as in the DesignStructure, with the responses last. They hold plain powers
/// of the variables, less their centres without rounding.
template <class P, class T = typename P::Scalar>
class LaneSums {
  using N = DoubleDouble<P>;
  static constexpr auto lanes = std::size_t{P::size};
  static constexpr Index block = max_lanes;  ///< the most rows that are added at a time

 public:
  LSQ_INLINE LaneSums(const DesignStructure& structure, const WindowRows<T>& rows, bool weighted)
      : structure_(structure),
        rows_(rows),
        weighted_(weighted),
        m_(structure.columns()),
        width_(m_ + structure.responses),
        inputs_(structure.variables.size() + 1),
        sums_(start(width_)),
        entered_(width_),
        centres_(structure.variables.size()),
        values_(inputs_ * block),
        columns_(width_ * block) {
    for (Index i = 0; i < block; ++i) columns_[i] = P(1);
  }

  /// Empties the windows, and gives each its first row and the row at its centre.
  LSQ_INLINE void restart(const Index* first_rows, const Index* centre_rows) {
    Index places[lanes];
    for (int l = 0; l < P::size; ++l) {
      held_[l] = {first_rows[l], first_rows[l]};
      places[l] = rows_.place(centre_rows[l]);
    }
    for (Index v = 0; v < structure_.variables.size(); ++v) {
      centres_[v] = is_centred(structure_, v) ? gather(rows_.input(v + 1), places) : P(0);
    }
    sums_.set_zero();
    entered_.set_zero();
    additions_ = 0;
  }

  /// Adds a ridge to the diagonal of the empty sums, but for the ones.
  LSQ_INLINE void add_ridge(T ridge) {
    for (Index j = 1; j < m_; ++j) sums_[start(j) + j] = entered_[j] = ridge;
  }

  /// Moves each window on to these rows, which start within those that it holds.
  LSQ_INLINE void move_to(const Range* windows) {
    Index entering = 0, leaving = 0;
    for (int l = 0; l < P::size; ++l) {
      entering = std::max(entering, windows[l].end - held_[l].end);
      leaving = std::max(leaving, windows[l].begin - held_[l].begin);
    }
    if (leaving == 0 && entering > 2) {
      for (Index step = 0; step < entering; step += block) {
        read_block(windows, step);
        add_rows(std::min(block, entering - step));
      }
    } else {
      for (Index step = 0; step < std::max(entering, leaving); ++step) {
        read_row<&Range::end>(windows, step, 0);
        read_row<&Range::begin>(windows, step, 1);
        values_[1] = -values_[1];
        add_rows(2);
      }
    }
    std::copy_n(windows, lanes, held_);
  }

  /// The products of column j with the columns 0 … min(j, m − 1).
  [[nodiscard]] LSQ_INLINE const N* column(Index j) const { return &sums_[start(j)]; }
  [[nodiscard]] LSQ_INLINE const N& square(Index j) const { return column(j)[std::min(j, m_)]; }
  /// The same over all rows that have entered or left. Those that have left leave ε² of it behind.
  [[nodiscard]] LSQ_INLINE const P& entered(Index j) const { return entered_[j]; }
  /// The error of the sums relative to `entered`: that of each step, whose low part grows as
  /// √steps.
  [[nodiscard]] T resolution() const {
    const auto steps = static_cast<T>(additions_ + m_);
    return epsilon<T> * epsilon<T> * steps * std::sqrt(steps);
  }

  [[nodiscard]] LSQ_INLINE const P& centre(Index v) const { return centres_[v]; }

 private:
  [[nodiscard]] Index start(Index j) const {
    return j < m_ ? j * (j + 1) / 2 : m_ * (m_ + 1) / 2 + (j - m_) * (m_ + 1);
  }

  template <int... Lane>
  LSQ_INLINE static P gather(const T* values, const Index* places,
                             std::integer_sequence<int, Lane...> /*lanes*/) {
    return P::of(typename P::Lanes{values[places[Lane]]...});
  }
  LSQ_INLINE static P gather(const T* values, const Index* places) {
    return gather(values, places, std::make_integer_sequence<int, P::size>());
  }

  /// Reads the row that lies `step` past one edge of each window, if the edge is to move so far.
  template <Index Range::*Edge>
  LSQ_INLINE void read_row(const Range* windows, Index step, Index slot) {
    Index places[lanes];
    LSQ_UNROLL
    for (int l = 0; l < P::size; ++l) {
      const Index row = held_[l].*Edge + step;
      places[l] = row < windows[l].*Edge ? rows_.place(row) : rows_.blank();
    }
    for (Index c = 0; c < inputs_; ++c) values_[c * block + slot] = gather(rows_.input(c), places);
  }

  /// Reads a block of the rows that enter. Those past the end of a window get no weight.
  LSQ_INLINE void read_block(const Range* windows, Index step) {
    Index places[lanes];
    T wanted[lanes];
    for (int l = 0; l < P::size; ++l) {
      const Index row = std::min(held_[l].end + step, windows[l].end);
      places[l] = rows_.place(row);
      wanted[l] = static_cast<T>(windows[l].end - row);
    }
    for (Index c = 0; c < inputs_; ++c) {
      for (Index first = 0; first < block; first += P::size) {
        P packs[lanes];
        LSQ_UNROLL
        for (int l = 0; l < P::size; ++l) packs[l] = P::load(rows_.input(c) + places[l] + first);
        transpose_packs(packs);
        P* out = &values_[c * block + first];
        LSQ_UNROLL
        for (int l = 0; l < P::size; ++l) out[l] = packs[l];
      }
    }
    for (Index i = 0; i < block; ++i) {
      values_[i] = if_less(P(static_cast<T>(i)), P::load(wanted), values_[i], P(0));
    }
  }

  /// Adds the products of so many rows of `values_`.
  LSQ_INLINE void add_rows(Index count) {
    const Index m = m_, width = width_;
    const P* weights = values_.data();
    N *columns = columns_.data(), *entry = sums_.data();
    for (Index j = 0; j < width; ++j) {
      N* z = columns + j * block;
      make_column(j, count, z);
      N weighted[block];
      P squares = entered_[j];
      for (Index i = 0; i < count; ++i) {
        const P w = weights[i];
        weighted[i] = weighted_ ? z[i] * N(w) : N(z[i].hi * w, z[i].lo * w);
        squares += abs(weighted[i].hi * z[i].hi);
      }
      entered_[j] = squares;
      for (Index c = 0, last = std::min(j, m); c <= last; ++c, ++entry) {
        const N* other = c < last ? columns + c * block : z;
        N sum = *entry;
        for (Index i = 0; i < count; ++i) add_product(sum, weighted[i], other[i]);
        *entry = sum;
      }
    }
    additions_ += count;
  }

  /// A column is an earlier one times a variable. A row without weight is put at the centre.
  LSQ_INLINE void make_column(Index j, Index count, N* z) {
    if (j == 0) return;
    const MonomialFactor term = structure_.factors[structure_.start[j]];
    const P centre = centres_[term.variable];
    const P *weights = values_.data(), *values = weights + (term.variable + 1) * block;
    const N* lower = &columns_[term.lower * block];
    for (Index i = 0; i < count; ++i) {
      const N value = N::two_sum(if_less(P(0), abs(weights[i]), values[i], centre), -centre);
      z[i] = term.lower > 0 ? value * lower[i] : value;
    }
  }

  const DesignStructure& structure_;
  const WindowRows<T>& rows_;
  bool weighted_;
  Index m_;
  Index width_;
  Index inputs_;
  Packs<N, T> sums_;
  Packs<P, T> entered_;
  Packs<P, T> centres_;
  Packs<P, T> values_;   ///< a block of each input, where a row that leaves has a negative weight
  Packs<N, T> columns_;  ///< a block of each
  Range held_[lanes];
  Index additions_ = 0;
};

}  // namespace lsq::detail
