// What tells one basis from another of the same size: the parameters of the built-in ones, and the
// values at some points, which is all that a user's functions show.
#pragma once

#include "lsq/basis.hpp"
#include "lsq/basis/erased.hpp"
#include "lsq/export/records.hpp"

namespace lsq::detail {

/// Numbers that another machine may have rounded otherwise, each by up to its slack.
template <class T>
struct Marks {
  Scratch<T> values;
  Scratch<T> slacks;

  void add(T value, T slack = 0) { values.push_back(value), slacks.push_back(slack); }

  /// Numbers that were computed together, as knots are from their ends.
  template <class Number>
  void add_rounded(std::span<const Number> numbers) {
    constexpr T rounding = 4 * epsilon<double>;
    T largest = 0;
    for (const Number x : numbers) largest = std::max(largest, is_finite(x) ? std::abs(T(x)) : 0);
    for (const Number x : numbers) add(T(x), rounding * largest);
  }
  void add_rounded(std::initializer_list<long double> numbers) {
    add_rounded<long double>(std::span(numbers));
  }

  [[nodiscard]] bool match(std::span<const T> saved) const {
    if (std::ssize(saved) != values.size()) return false;
    for (Index i = 0; const T theirs : saved) {
      const T mine = values[i], slack = slacks[i++];
      if (is_finite(mine) != is_finite(theirs)) return false;
      if (is_finite(mine) && std::abs(mine - theirs) > slack) return false;
    }
    return true;
  }

  /// Writes them, or says whether they are those that were written.
  bool agree(RecordWriter<T>& out, const char* name) const {
    return out.list(name, values, 0), true;
  }
  bool agree(RecordReader<T>& in, const char* name) const {
    return match(in.take(name, in.count(name), {}));
  }
};

/// A basis, or a part of one, that can be evaluated anywhere.
template <class T>
struct ProbedBasis {
  BasisRef<T> basis;
  Index predictors;
  Index size;

  /// Adds its values at a point. Their slack allows for another libm, even in float, and for the
  /// rounding of the arguments that it is given.
  void mark(Scratch<T> point, Marks<T>& marks) const {
    constexpr T relative = T(1e-6), nudge = 1024 * epsilon<double>;
    const Scratch<T> values = at(point);
    for (T& x : point) x += nudge * x;
    const Scratch<T> nudged = at(point);
    for (Index j = 0; j < size; ++j) {
      const T change = std::abs(nudged[j] - values[j]);
      marks.add(values[j], relative * std::abs(values[j]) + (is_finite(change) ? change : 0) +
                               underflow_limit<T>);
    }
  }

 private:
  /// NaN where the basis refuses the point.
  [[nodiscard]] Scratch<T> at(const Scratch<T>& point) const {
    Scratch<T> values(size, 0);
    const auto evaluate = [&] {
      basis.evaluate({point.data(), 1, predictors, 1}, {values.data(), 1, size, 1});
    };
#if defined(__cpp_exceptions)
    try {
      evaluate();
    } catch (...) {
      values.assign(size, not_a_number<T>);
    }
#else
    evaluate();
#endif
    return values;
  }
};

/// It refers to the basis.
template <class T>
class BasisMarks {
 public:
  template <class B>
  BasisMarks(const B& basis, Index d) : whole_{BasisRef<T>(basis), d, checked_size(basis, d)} {
    add(basis, d);
  }

  [[nodiscard]] const ProbedBasis<T>& whole() const { return whole_; }

  /// The records of a basis that is called. Only what both sides can see is compared.
  template <class Records>
  void records(Records& io) const {
    const bool compares = !io.flag("hidden_parts", hidden_) && !hidden_;
    for (const auto& [name, marks] : {std::pair{"knots", &knots_},
                                      {"periods", &periods_},
                                      {"intervals", &intervals_},
                                      {"rbf_centres", &centres_},
                                      {"rbf_widths", &widths_},
                                      {"levels", &levels_},
                                      {"on_columns", &columns_}}) {
      if (!marks->agree(io, name) && compares) refuse("its ", name, " differ");
    }
    // A factor takes only its levels, so a basis with one is probed in its other parts.
    const bool in_parts = !levels_.values.empty();
    for (const bool of_parts : {false, true}) {
      const char* name = of_parts ? "probes_of_parts" : "probes";
      const bool probed = of_parts == in_parts && (compares || (io.has(name, true) && !of_parts));
      const Marks<T> marks = !probed ? Marks<T>() : of_parts ? probes(parts_) : probes({whole_});
      if (!marks.agree(io, name) && probed) refuse("its functions have other values");
    }
  }

  template <class... Parts>
  [[noreturn]] static void refuse(Parts... parts) {
    fail("it was saved with another basis: ", parts...);
  }

 private:
  /// The points are part of the format. They are in general position, from fractions to epoch
  /// seconds.
  static Marks<T> probes(const std::vector<ProbedBasis<T>>& parts) {
    Marks<T> marks;
    for (const ProbedBasis<T>& part : parts) {
      for (const double sixty_fourths :
           {-4711., -47., 9., 27., 53., 109., 467., 2003., 21011., 300007., 64000037., 3e11}) {
        Scratch<T> point(part.predictors);
        for (Index v = 0; v < point.size(); ++v) point[v] = T(sixty_fourths) * T(16 + v) / 1024;
        part.mark(point, marks);
      }
    }
    return marks;
  }

  template <class B>
  void add(const B& basis, Index d) {
    if constexpr (!is_polynomial<B> && !std::same_as<B, Identity>) {
      parts_.push_back({BasisRef<T>(basis), d, checked_size(basis, d)});
    }
  }
  template <class Knot>
  void add(const BSpline<Knot>& basis, Index /*d*/) {
    knots_.add_rounded(basis.knots());
  }
  void add(const Fourier& basis, Index /*d*/) { periods_.add_rounded({basis.period()}); }
  void add(const Chebyshev& basis, Index /*d*/) {
    intervals_.add_rounded({basis.lo(), basis.hi()});
  }
  template <class Centre>
  void add(const Rbf<Centre>& basis, Index d) {
    const auto count = static_cast<std::size_t>(basis.centres().rows());
    for (Index v = 0; v < d; ++v) {
      centres_.add_rounded(std::span<const Centre>(&basis.centres()(0, v), count));
    }
    widths_.add_rounded({basis.width()});
  }
  void add(const Factor& basis, Index /*d*/) {
    Checksum names;
    for (const std::string& name : basis.names({"x"})) names.add(name);
    levels_.add(static_cast<T>(names.value()));
  }

  template <class A, class B>
  void add(const Concat<A, B>& basis, Index d) {
    add(basis.first(), d), add(basis.second(), d);
  }
  template <class A, class B>
  void add(const Tensor<A, B>& basis, Index d) {
    add(basis.first(), d), add(basis.second(), d);
  }
  template <class B>
  void add(const NoIntercept<B>& basis, Index d) {
    add(basis.basis(), d);
  }
  template <class B, int Count>
  void add(const OnColumns<B, Count>& basis, Index /*d*/) {
    for (const Index column : basis.columns()) columns_.add(static_cast<T>(column));
    add(basis.basis(), static_cast<Index>(basis.columns().size()));
  }

  void add(const AnyBasis& basis, Index d) {
    if (const auto* held = basis.target<BSpline<>>()) return add(*held, d);
    if (const auto* held = basis.target<Fourier>()) return add(*held, d);
    if (const auto* held = basis.target<Chebyshev>()) return add(*held, d);
    if (const auto* held = basis.target<Rbf<>>()) return add(*held, d);
    if (const auto* held = basis.target<Factor>()) return add(*held, d);
    hidden_ = true;
  }

  ProbedBasis<T> whole_;
  std::vector<ProbedBasis<T>> parts_;  ///< the user's own
  Marks<T> knots_, periods_, intervals_, centres_, widths_, levels_, columns_;
  bool hidden_ = false;  ///< whether an AnyBasis holds a part that it does not show
};

}  // namespace lsq::detail
