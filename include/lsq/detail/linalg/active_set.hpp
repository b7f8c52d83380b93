// The dual active-set method of Goldfarb and Idnani (1983): the x nearest to x₀ in the metric of G,
// subject to nᵢᵀx = bᵢ or nᵢᵀx ≥ bᵢ. It needs only a root of G⁻¹, which serves any number of x₀.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"

namespace lsq::detail {

template <class N>
N square_root(N x) {
  const N root = std::sqrt(rounded(x));
  if (!is_double_double<N> || rounded(root) == 0) return root;
  return root + N(rounded(x - root * root) / (2 * rounded(root)));
}

/// Jᵀ, with G⁻¹ = J·Jᵀ over the columns from `first` on. Those left out get this inverse pivot.
template <class N>
RowMatrix<N> root_of_inverse(const Ldlt<N>& ldlt, Index first, Plain<N> left_out) {
  const Index m = ldlt.size();
  RowMatrix<N> root(m - first, m);
  for (Index j = first; j < m; ++j) {
    axpy(root.row(j - first), ldlt.residual_weights(j).data(),
         square_root(ldlt.kept(j) ? ldlt.inverse_pivot[j] : N(left_out)), m);
  }
  return root;
}

/// The Givens rotation that takes (a, b) to (√(a² + b²), 0), which it does on construction.
template <class N>
class Rotation {
 public:
  Rotation(N& a, N& b) {
    const N length = square_root(a * a + b * b);
    if (rounded(length) > 0) {
      const N inverse = N(1) / length;
      cosine_ = a * inverse, sine_ = b * inverse, a = length;
    }
    b = N(0);
  }

  LSQ_NOINLINE void apply(N* first, N* second, Index count) const {
    for (Index i = 0; i < count; ++i) {
      const N a = first[i], b = second[i];
      first[i] = mul_add(cosine_, a, sine_ * b);
      second[i] = mul_add(cosine_, b, -sine_ * a);
    }
  }

 private:
  N cosine_ = N(1);
  N sine_ = N(0);
};

/// Reflects the rows from `first` on, and their entries of d, so that only d[first] is not zero.
/// The largest entry goes first, which keeps the digits of small rows. `room` holds one row.
template <class N>
void concentrate(RowMatrix<N>& rows, Index first, N* d, N* room) {
  const Index end = rows.rows(), width = rows.cols();
  const auto smaller = [](N a, N b) { return std::abs(rounded(a)) < std::abs(rounded(b)); };
  const Index largest = std::max_element(d + first, d + end, smaller) - d;
  if (largest != first) {
    std::swap(d[first], d[largest]);
    std::swap_ranges(rows.row(first), rows.row(first + 1), rows.row(largest));
  }
  const N rest = dot(d + first + 1, d + first + 1, end - first - 1);
  if (rounded(rest) == 0) return;
  // Householder's I + v·vᵀ/(image·v₀), with v = d − image·e₀.
  const N length = square_root(mul_add(d[first], d[first], rest));
  const N image = rounded(d[first]) > 0 ? -length : length;
  d[first] -= image;
  const N inverse = N(1) / (image * d[first]);
  std::fill_n(room, width, N(0));
  gemv_sub(room, width, {rows.row(first), width, d + first, 1, end - first});
  for (Index i = first; i < end; ++i) {
    if (rounded(d[i]) == 0) continue;
    const N factor = std::exchange(d[i], N(0)) * inverse;
    gemv_sub(rows.row(i), width, {room, 0, &factor, 0, 1});
  }
  d[first] = image;
}

/// N is a floating-point type or a DoubleDouble. After the first solve it allocates nothing.
template <class N>
class ActiveSet {
  using T = Plain<N>;

 public:
  enum class Outcome { solved, contradiction, cycling };

  /// `root` is from `root_of_inverse`. `normals` has a row for each constraint, and the first so
  /// many are equalities.
  ActiveSet(RowMatrix<N> root, RowMatrix<N> normals, Index equalities)
      : root_(std::move(root)),
        normals_(std::move(normals)),
        equalities_(equalities),
        triangle_(root_.rows(), root_.rows()),
        reach_(normals_.rows(), 0),
        d_(root_.rows()),
        room_(root_.cols()),
        dual_step_(root_.rows()),
        multipliers_(root_.rows()),
        sizes_(root_.cols()) {
    for (Index k = 0; k < root_.cols(); ++k) {
      const T spread = column_norm(root_, 0, k);
      for (Index i = 0; i < reach_.size(); ++i) reach_[i] += size_of(normals_(i, k)) * spread;
    }
  }

  /// Moves x from x₀ to the solution. `blur` is how far rounding may have moved each limit b.
  Outcome solve(N* x, const N* limits, const T* blur) {
    x_ = x, limits_ = limits, blur_ = blur, travelled_ = 0, met_dependence_ = false;
    rotated_ = root_;
    active_.clear();
    status_.assign(normals_.rows(), Status::inactive);
    for (Index i = 0; i < equalities_; ++i) {
      if (!enforce(i)) return Outcome::contradiction;
    }
    constexpr Index most_visits = 32;  // of each constraint; one or two are usual
    for (Index step = 0; step <= most_visits * normals_.rows(); ++step) {
      const Index worst = most_violated();
      if (worst < 0) return Outcome::solved;
      if (!enforce(worst)) return Outcome::contradiction;
    }
    return Outcome::cycling;
  }

  [[nodiscard]] const RowMatrix<N>& root() const { return root_; }
  /// The independent constraints that hold as equalities, or those that contradict each other.
  [[nodiscard]] const Scratch<Index>& active() const { return active_; }
  /// Whether some normal was taken as a combination of others on the way.
  [[nodiscard]] bool met_dependence() const { return met_dependence_; }

  /// Rows that span the moves which the active constraints allow, and are orthonormal under G.
  [[nodiscard]] RowMatrix<N> free_directions() const {
    RowMatrix<N> rows(rotated_.rows() - active_.size(), rotated_.cols());
    std::copy_n(rotated_.row(active_.size()), rows.size(), rows.data());
    return rows;
  }

 private:
  enum class Status : char { inactive, active, implied };

  /// The relative errors of a normal, which was given in T, and of the steps of the method.
  static constexpr T given_error = 16 * epsilon<T>;
  static constexpr T own_error = 256 * epsilon<T> * (is_double_double<N> ? epsilon<T> : 1);

  static T size_of(N x) { return std::abs(rounded(x)); }

  static T column_norm(const RowMatrix<N>& rows, Index first, Index k) {
    T sum = 0;
    for (Index i = first, end = rows.rows(); i < end; ++i) {
      sum += rounded(rows(i, k)) * rounded(rows(i, k));
    }
    return std::sqrt(sum);
  }

  /// nᵢᵀv. Most entries of most normals are zero.
  [[nodiscard]] N along(Index i, const N* v) const {
    const N* normal = normals_.row(i);
    N total = N(0);
    for (Index k = 0; k < normals_.cols(); ++k) {
      if (rounded(normal[k]) != 0) total = mul_add(normal[k], v[k], total);
    }
    return total;
  }

  [[nodiscard]] N violation(Index i) const { return limits_[i] - along(i, x_); }

  [[nodiscard]] Index most_violated() const {
    Index worst = -1;
    T farthest = 0;
    for (Index i = equalities_; i < status_.size(); ++i) {
      if (status_[i] != Status::inactive) continue;
      const T excess = rounded(violation(i));
      const T distance = reach_[i] > 0 ? excess / reach_[i] : excess;
      if (distance > farthest) worst = i, farthest = distance;
    }
    return worst;
  }

  /// Makes constraint i hold, and drops those whose multipliers reach zero on the way. Equalities
  /// come first and are never dropped, so their steps may have either sign.
  bool enforce(Index i) {
    N multiplier = N(0);
    for (bool untouched = true;; untouched = false) {  // each turn but the last drops a constraint
      const Index q = active_.size(), p = root_.rows();
      resolve(i);
      const N excess = violation(i), curvature = dot(d_.data() + q, d_.data() + q, p - q);
      const bool dependent = is_dependent(i, std::sqrt(rounded(curvature)));
      met_dependence_ = met_dependence_ || dependent;
      if (dependent && untouched && size_of(excess) <= rounding_of(i)) {
        status_[i] = Status::implied;
        return true;
      }
      N length = dependent ? N(0) : excess / curvature;
      Index blocking = -1;
      for (Index a = 0; a < q; ++a) {
        if (active_[a] < equalities_ || rounded(dual_step_[a]) <= 0) continue;
        if (dependent && !takes_part(a, i)) continue;
        const N room = multipliers_[a] / dual_step_[a];
        if ((dependent && blocking < 0) || rounded(room - length) < 0) length = room, blocking = a;
      }
      if (dependent && blocking < 0) return keep_contradiction(i);

      if (!dependent) {
        for (Index row = q; row < p; ++row) room_[row] = -length * d_[row];
        gemv_sub(x_, root_.cols(), {rotated_.row(q), root_.cols(), &room_[q], 1, p - q});
        travelled_ += size_of(length) * std::sqrt(rounded(curvature));
      }
      axpy(multipliers_.data(), dual_step_.data(), -length, q);
      multiplier += length;
      if (blocking < 0) return add(i, multiplier);
      drop(blocking);
    }
  }

  /// d = Jᵀn, and the shares R⁻¹d of the active normals in n.
  void resolve(Index i) {
    for (Index row = 0; row < d_.size(); ++row) d_[row] = along(i, rotated_.row(row));
    for (Index q = active_.size(), a = q - 1; a >= 0; --a) {
      const N later = dot(triangle_.row(a) + a + 1, dual_step_.data() + a + 1, q - a - 1);
      dual_step_[a] = (d_[a] - later) / triangle_(a, a);
    }
  }

  /// Whether rounding could account for what the active normals leave of normal i. The bound goes
  /// entry by entry, as at a large offset the normals differ only in entries of very unlike size.
  bool is_dependent(Index i, T remainder) {
    const Index q = active_.size();
    T noise = own_error * reach_[i];
    for (Index k = 0; k < sizes_.size(); ++k) {
      sizes_[k] = size_of(normals_(i, k));
      for (Index a = 0; a < q; ++a) {
        sizes_[k] += size_of(dual_step_[a]) * size_of(normals_(active_[a], k));
      }
      if (sizes_[k] > 0) noise += given_error * sizes_[k] * column_norm(rotated_, q, k);
    }
    return remainder <= noise;
  }

  /// By how much a constraint that the active ones imply may seem to be violated.
  [[nodiscard]] T rounding_of(Index i) const {
    T total = blur_[i] + own_error * reach_[i] * travelled_;
    for (Index a = 0; a < active_.size(); ++a) total += size_of(dual_step_[a]) * blur_[active_[a]];
    for (Index k = 0; k < sizes_.size(); ++k) total += given_error * sizes_[k] * size_of(x_[k]);
    return total;
  }

  /// Whether the share of the a-th active normal in normal i is more than rounding.
  [[nodiscard]] bool takes_part(Index a, Index i) const {
    return size_of(dual_step_[a]) * reach_[active_[a]] > given_error * reach_[i];
  }

  bool keep_contradiction(Index i) {
    Index count = 0;
    for (Index a = 0; a < active_.size(); ++a) {
      if (takes_part(a, i)) active_[count++] = active_[a];
    }
    active_.resize(count);
    active_.push_back(i);
    return false;
  }

  bool add(Index i, N multiplier) {
    const Index q = active_.size();
    concentrate(rotated_, q, d_.data(), room_.data());
    for (Index a = 0; a <= q; ++a) triangle_(a, q) = d_[a];
    multipliers_[q] = multiplier;
    active_.push_back(i);
    status_[i] = Status::active;
    return true;
  }

  void drop(Index at) {
    const Index q = active_.size() - 1;
    status_[active_[at]] = Status::inactive;
    std::replace(status_.begin() + equalities_, status_.end(), Status::implied, Status::inactive);
    for (Index a = at; a < q; ++a) {
      active_[a] = active_[a + 1], multipliers_[a] = multipliers_[a + 1];
      for (Index row = 0; row <= a + 1; ++row) triangle_(row, a) = triangle_(row, a + 1);
    }
    active_.resize(q);
    for (Index a = at; a < q; ++a) {
      const Rotation<N> rotation(triangle_(a, a), triangle_(a + 1, a));
      rotation.apply(triangle_.row(a) + a + 1, triangle_.row(a + 1) + a + 1, q - a - 1);
      rotation.apply(rotated_.row(a), rotated_.row(a + 1), root_.cols());
    }
  }

  RowMatrix<N> root_;
  RowMatrix<N> normals_;
  Index equalities_;
  RowMatrix<N> rotated_;   ///< Jᵀ, turned so that the active normals show only in its first rows
  RowMatrix<N> triangle_;  ///< R: Jᵀ times the active normals
  Scratch<T> reach_;       ///< of each constraint: how far a unit step can move nᵀx at most
  Scratch<N> d_;
  Scratch<N> room_;
  Scratch<N> dual_step_;
  Scratch<N> multipliers_;
  Scratch<T> sizes_;  ///< of the terms of n − Σ share·(active normal)
  Scratch<Index> active_;
  Scratch<Status> status_;
  N* x_ = nullptr;
  const N* limits_ = nullptr;
  const T* blur_ = nullptr;
  T travelled_ = 0;  ///< by x, in the metric of G
  bool met_dependence_ = false;
};

}  // namespace lsq::detail
