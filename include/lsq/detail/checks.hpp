// The checks of arguments and of rows, for the bases and for both solvers.
#pragma once

#include "lsq/detail/types.hpp"
#include "lsq/error.hpp"

namespace lsq::detail {

/// Values of x and y beyond this are refused: sums and differences of them must stay finite.
template <class T>
inline constexpr T largest_value = std::numeric_limits<T>::max() * T{epsilon<T>} * epsilon<float>;

inline void require_within(const char* what, Index value, Index least, Index most) {
  if (value >= least && value <= most) return;
  fail(what, " is ", value, ", but must be from ", least, " to ", most);
}

inline void require_positive(const char* what, long double value) {
  if (is_finite(value) && value > 0) return;
  fail(what, " is ", value, ", but must be positive and finite");
}

inline void require_not_negative(const char* what, long double value) {
  if (is_finite(value) && value >= 0) return;
  fail(what, " is ", value, ", but must be finite and not negative");
}

inline void require_interval(const char* what, long double lo, long double hi) {
  if (is_finite(lo) && is_finite(hi) && lo < hi) return;
  fail(what, " is [", lo, ", ", hi, "], but must be finite, with lo < hi");
}

inline void require_one_response(const char* call, Index responses) {
  if (responses != 1) fail(call, " needs a fit of one response, not ", responses);
}

/// Checks one value of the data. Returns false for a NaN that is to be skipped.
template <class T>
bool check_value(const char* name, Index row, T value, bool skip_missing) {
  if (is_finite(value)) return true;
  if (!is_nan(value)) fail(name, " is infinite in row ", row);
  if (!skip_missing) {
    fail(name, " is NaN in row ", row, ". Pass {.skip_missing = true} to leave such rows out.");
  }
  return false;
}

template <class T>
bool check_weight(const char* name, Index row, T weight, bool skip_missing) {
  if (!check_value(name, row, weight, skip_missing)) return false;
  if (weight < 0) fail(name, " is negative in row ", row);
  return true;
}

/// Checks a value of a row that counts.
template <class T>
void check_size(const char* name, Index row, T value) {
  if (!is_finite(value)) fail(name, " is not finite in row ", row);
  if (value <= largest_value<T> && value >= -largest_value<T>) return;
  fail(name, " is too large in row ", row, ": the limit is ", largest_value<T>);
}

}  // namespace lsq::detail
