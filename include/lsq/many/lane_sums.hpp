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

 public:
  LSQ_INLINE LaneSums(const DesignStructure& structure, const WindowRows<T>& rows, bool weighted)
      : structure_(structure),
        rows_(rows),
        weighted_(weighted),
        m_(structure.columns()),
        width_(m_ + structure.responses),
        sums_(start(width_)),
        entered_(width_),
        centres_(structure.variables.size()),
        variables_(structure.variables.size()),
        columns_(4 * width_) {}

  /// Empties the windows, and gives each its first row and the row at its centre.
  LSQ_INLINE void restart(const Index* first_rows, const Index* centre_rows) {
    Index places[lanes];
    for (int l = 0; l < P::size; ++l) {
      held_[l] = {first_rows[l], first_rows[l]};
      places[l] = rows_.place(centre_rows[l]);
    }
    for (Index v = 0; v < structure_.variables.size(); ++v) {
      centres_[v] = is_centred(structure_, v) ? gather(rows_.variable(v), places) : P(0);
    }
    sums_.set_zero();
    entered_.set_zero();
    steps_ = 0;
  }

  /// Moves each window on to these rows, which start within those that it holds.
  LSQ_INLINE void move_to(const Range* windows) {
    Index entering = 0, leaving = 0;
    for (int l = 0; l < P::size; ++l) {
      entering = std::max(entering, windows[l].end - held_[l].end);
      leaving = std::max(leaving, windows[l].begin - held_[l].begin);
    }
    for (Index step = 0; step < std::max(entering, leaving); ++step, ++steps_) {
      const int rows = step < leaving ? 2 : 1;
      for (int side = 0; side < rows; ++side) {
        const auto edge = side == 0 ? &Range::end : &Range::begin;
        Index places[lanes];
        for (int l = 0; l < P::size; ++l) {
          const Index row = held_[l].*edge + step;
          places[l] = row < windows[l].*edge ? rows_.place(row) : rows_.blank();
        }
        make_row(places, side == 0 ? T(1) : T(-1), &columns_[2 * side * width_]);
      }
      add_products(rows == 2);
    }
    std::copy_n(windows, lanes, held_);
  }

  /// The products of column j with the columns 0 … min(j, m − 1).
  [[nodiscard]] LSQ_INLINE const N* column(Index j) const { return &sums_[start(j)]; }
  [[nodiscard]] LSQ_INLINE const N& square(Index j) const { return column(j)[std::min(j, m_)]; }
  /// The same over all rows that have entered. Those that have left leave ε² of it behind.
  [[nodiscard]] LSQ_INLINE const P& entered(Index j) const { return entered_[j]; }
  /// The error of the sums relative to `entered`: that of each step, whose low part grows as
  /// √steps.
  [[nodiscard]] T resolution() const {
    const auto steps = static_cast<T>(2 * steps_ + m_);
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

  /// Writes the columns z of a row, and after them sign·w·z.
  LSQ_INLINE void make_row(const Index* places, T sign, N* z) {
    const P zero = T(0), weight = gather(rows_.weights(), places), factor = weight * P(sign);
    for (Index v = 0; v < structure_.variables.size(); ++v) {
      const P centre = if_less(zero, weight, centres_[v], zero);
      variables_[v] = N::two_sum(gather(rows_.variable(v), places), -centre);
    }
    z[0] = P(1);
    z[width_] = factor;
    for (Index j = 1; j < width_; ++j) {
      const MonomialFactor& term = structure_.factors[structure_.start[j]];
      N value = variables_[term.variable];
      if (term.lower > 0) value = value * z[term.lower];
      z[j] = value;
      z[width_ + j] = weighted_ ? value * N(factor) : N(value.hi * factor, value.lo * factor);
    }
  }

  LSQ_INLINE void add_products(bool with_leaving) {
    const N *in = columns_.data(), *out = in + 2 * width_;
    N* entry = sums_.data();
    const Index m = m_, width = width_;
    for (Index j = 0; j < width; ++j) {
      const N weighted_in = in[width + j], weighted_out = with_leaving ? out[width + j] : N(P(0));
      entered_[j] += weighted_in.hi * in[j].hi;
      for (Index i = 0, last = std::min(j, m); i <= last; ++i, ++entry) {
        const Index other = i < last ? i : j;
        N sum = *entry;
        add_product(sum, weighted_in, in[other]);
        if (with_leaving) add_product(sum, weighted_out, out[other]);
        *entry = sum;
      }
    }
  }

  const DesignStructure& structure_;
  const WindowRows<T>& rows_;
  bool weighted_;
  Index m_;
  Index width_;
  Packs<N, T> sums_;
  Packs<P, T> entered_;
  Packs<P, T> centres_;
  Packs<N, T> variables_;
  Packs<N, T> columns_;  ///< of the row that enters, and of the row that leaves
  Range held_[lanes];
  Index steps_ = 0;
};

}  // namespace lsq::detail
