// How much memory a global fit takes, so that fits whose types fix their size need no heap.
#pragma once

#include "lsq/basis/erased.hpp"
#include "lsq/detail/simd/pack.hpp"

namespace lsq::detail {

/// The most coefficients plus responses that a fit of a fixed size keeps off the heap.
inline constexpr int max_fixed_size = 63;

/// The most coefficients for which an accumulator does so if its predictors are not fixed.
inline constexpr int max_unfixed_size = 15;

/// Upper bounds for a problem of some size. tests/programs/no_heap.cpp holds them to account.
struct Footprint {
  Index coefficients = 0;  ///< 0 where the size is not known
  Index responses = 1;
  Index predictors = 1;
  Index degree = 1;
  bool polynomial = false;  ///< whether the columns are 1 and monomials

  [[nodiscard]] constexpr Heap heap() const {
    return coefficients > 0 ? Heap::avoided : Heap::allowed;
  }

  /// Of a packed DesignStructure.
  [[nodiscard]] constexpr Index structure_bytes() const {
    const Index factors = (columns() - 1) * std::min(predictors + (polynomial ? 0 : 1), degree);
    return coefficients == 0
               ? 8
               : 56 + 16 * variables() + 20 * (factors + responses) + 4 * (columns() + responses);
  }

  /// Of a packed FitState.
  template <class T>
  [[nodiscard]] constexpr Index fit_bytes() const {
    const Index m = columns(), k = responses;
    const Index numbers = 3 * variables() + (2 * m + 3) * k + m * (m + 2) + 2 * steps() + 7;
    return coefficients == 0 ? 8 : structure_bytes() + 64 + 4 * m + numbers * Index{sizeof(T)};
  }

  /// Of packed RunningSums.
  template <class T>
  [[nodiscard]] constexpr Index sums_bytes() const {
    const Index m = columns(), k = responses;
    const Index numbers = 7 * variables() + 2 * (m * (m + k) + k) + m + fingerprint() + 5;
    return coefficients == 0 ? 8 : 56 + numbers * Index{sizeof(T)};
  }

  /// The numbers that a pass needs beside its blocks of rows, with sums of 1 or 2 numbers each.
  [[nodiscard]] constexpr Index pass_numbers(Index words) const {
    const Index m = columns(), padded = round_up(m + responses, 4);
    const Index moving =
        words > 1 && degree > 1 ? 2 * (degree + 1) * (degree + 1) + 5 * steps() : 0;
    const Index sums = (words > 1 ? 4 : 3) * m * (m + responses);
    return small_numbers() + sums + words * padded * (padded / 2 + 4) + moving;
  }

  template <class T>
  [[nodiscard]] constexpr std::size_t workspace_bytes() const {
    if (coefficients == 0) return usual_workspace<T>;
    const Index m = columns(), k = responses;
    const Index row = 2 * round_up(m + k, 4) + predictors + k + (polynomial ? 0 : m) + 4;
    const Index solving =
        small_numbers() + m * (3 * m + 2 * round_up(m, max_lanes) + 12 * k + 32) + 10 * steps();
    const Index numbers = std::max(pass_numbers(2) + 2 * max_lanes * row, solving);
    return std::max(usual_workspace<T>, static_cast<std::size_t>(numbers) * sizeof(T));
  }

 private:
  [[nodiscard]] constexpr Index columns() const { return coefficients + (polynomial ? 0 : 1); }
  [[nodiscard]] constexpr Index variables() const {
    return predictors + responses + (polynomial ? 0 : coefficients);
  }
  /// Of a ChangeOfBasis.
  [[nodiscard]] constexpr Index steps() const {
    if (degree == 1) return polynomial ? coefficients - 1 : 2 * coefficients;
    return columns() * std::min(columns() / 2 + 2, degree + 8);
  }
  [[nodiscard]] constexpr Index fingerprint() const {
    return polynomial ? 0 : predictors + coefficients;
  }
  /// Of the many vectors, and of the room that aligning them takes.
  [[nodiscard]] constexpr Index small_numbers() const {
    return 400 + structure_bytes() / 4 + 18 * variables() + 6 * columns();
  }
};

/// The footprint of a fit of basis B, if its type fixes that for so many predictors.
template <class B>
constexpr Footprint footprint_of(int predictors, int responses) {
  constexpr Index assumed_degree = 12;  // of a basis that does not say
  const Index p = static_size<B>(predictors), k = std::max(responses, 1);
  if (p < 1 || p + k > max_fixed_size) return {};
  const Index degree = is_polynomial<B>            ? static_size<B>(1) - 1
                       : std::same_as<B, Identity> ? 1
                                                   : std::min(p, assumed_degree);
  return {p, k, predictors, std::max<Index>(degree, 1), is_polynomial<B>};
}

/// What the type of a fit or an accumulator keeps of the number of predictors: only a number that
/// lets it hold more than it would for one.
template <class B>
constexpr int fixed_predictors(int predictors) {
  const bool matters = predictors > 1 && footprint_of<B>(predictors, 1).coefficients > 0;
  return matters ? predictors : Eigen::Dynamic;
}

}  // namespace lsq::detail
