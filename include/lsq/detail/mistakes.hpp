// One short message for a call that no overload takes, in the place of the compiler's list of them.
#pragma once

#include "lsq/basis/concept.hpp"

namespace lsq {

struct Options;
class Bandwidth;

namespace detail {

enum class Call { ols, wls, rolling, lwr, loess, other };

/// What an argument looks like.
enum class Looks { data, number, basis, kernel, options, bandwidth, function, container, other };

template <class A>
constexpr Looks looks() {
  if constexpr (Data<A>) {
    return Looks::data;
  } else if constexpr (Number<A>) {
    return Looks::number;
  } else if constexpr (std::same_as<A, Bandwidth>) {
    return Looks::bandwidth;
  } else if constexpr (requires(const A& a) { a.shape, a.bandwidth; }) {
    return Looks::kernel;
  } else if constexpr (requires(const A& a) { a.skip_missing; }) {
    return Looks::options;
  } else if constexpr (Basis<A, double> || Basis<A, long double>) {
    return Looks::basis;
  } else if constexpr (std::is_pointer_v<A> || requires(const A& a) { a.size(); }) {
    return Looks::container;
  } else if constexpr (std::is_function_v<A> || requires { &A::operator(); } ||
                       std::is_invocable_v<A, double>) {
    return Looks::function;
  } else {
    return Looks::other;
  }
}

enum class Mistake {
  container,
  kernel,
  degree,
  function,
  no_basis,
  order,
  weights,
  no_weights,
  no_kernel,
  options,
  usage
};

template <Call Of, class First = void*, class... Rest>
constexpr Mistake mistake_in() {
  constexpr Looks first = looks<First>();
  constexpr auto later = [](Looks kind) { return ((looks<Rest>() == kind ? 1 : 0) + ... + 0); };
  const int data = later(Looks::data) + (first == Looks::data ? 1 : 0);
  const bool local = Of == Call::lwr, takes_basis = Of != Call::loess && Of != Call::other;
  if (first == Looks::container || later(Looks::container) > 0) return Mistake::container;
  if (takes_basis && (first == Looks::kernel || (!local && later(Looks::kernel) > 0))) {
    return Mistake::kernel;
  }
  if (takes_basis && first == Looks::number) return Mistake::degree;
  if (takes_basis && first == Looks::function) return Mistake::function;
  if (takes_basis && first != Looks::data &&
      (first != Looks::basis || !Basis<First, Working<ScalarOf<Rest...>>>)) {
    return Mistake::no_basis;
  }
  if (takes_basis && later(Looks::basis) > 0) return Mistake::order;
  if (Of == Call::ols && data == 3) return Mistake::weights;
  if (Of == Call::wls && data == 2) return Mistake::no_weights;
  if (local && later(Looks::function) + later(Looks::bandwidth) > 0) return Mistake::no_kernel;
  return later(Looks::options) > 0 && data >= 2 ? Mistake::options : Mistake::usage;
}

/// Stands for the result of such a call, and converts to anything, so that no second error follows.
struct Mistaken {
  template <class Anything>
  operator Anything() const;
};

template <Call Of, class... Arguments>
constexpr Mistaken explain() {
  constexpr Mistake is = mistake_in<Of, Arguments...>();
  constexpr bool usage = is == Mistake::usage;
  static_assert(
      is != Mistake::container,
      "lsq: data must be real numbers in a dense Eigen matrix, a std::vector or a std::span. "
      "Copy any other container into one of those, or wrap a pointer in a std::span.");
  static_assert(is != Mistake::kernel,
                "lsq: a kernel is not a basis. It follows the data in a local fit: "
                "lsq::lwr(x, y, lsq::gaussian(0.3)).");
  static_assert(is != Mistake::degree,
                "lsq: a number is not a basis. For a degree pass lsq::polynomial(degree).");
  static_assert(is != Mistake::function,
                "lsq: a function is not a basis. Call it, as in lsq::linear(), or wrap your own in "
                "lsq::functions(f).");
  static_assert(is != Mistake::no_basis, LSQ_NO_BASIS);
  static_assert(is != Mistake::order, "lsq: the basis is the first argument, before x and y.");
  static_assert(is != Mistake::weights,
                "lsq: ols takes no weights. Call lsq::wls(basis, x, y, w).");
  static_assert(is != Mistake::no_weights,
                "lsq: wls needs weights after y. Without them call lsq::ols(basis, x, y).");
  static_assert(is != Mistake::no_kernel,
                "lsq: lwr takes a kernel with its bandwidth, such as lsq::gaussian(0.3), "
                "lsq::tricube(lsq::neighbours(30)) or lsq::kernel(shape, 0.3).");
  static_assert(
      is != Mistake::options,
      "lsq: these options are not for this call, or do not come last. Write them in braces "
      "as the last argument: {.skip_missing = true}.");
  static_assert(!usage || Of != Call::ols,
                "lsq: call ols(basis, x, y) or ols(X, y), with any options last.");
  static_assert(!usage || Of != Call::wls,
                "lsq: call wls(basis, x, y, w) or wls(X, y, w), with any options last.");
  static_assert(!usage || Of != Call::rolling,
                "lsq: call rolling(basis, x, y, window), with any w before the window.");
  static_assert(!usage || Of != Call::lwr,
                "lsq: call lwr([basis,] x, y, [w,] [kernel]), with any options last.");
  static_assert(!usage || Of != Call::loess,
                "lsq: lowess and loess take x, y and then options in braces: {.span = 0.3}. For "
                "weights call lwr.");
  static_assert(
      !usage || Of != Call::other,
      "lsq: this call takes rows, in an Eigen matrix or a std::vector. For one point call "
      "predict_at or add_one.");
  return {};
}

}  // namespace detail
}  // namespace lsq
