// The columns of each basis as C. `write_columns(c, basis, x, out)` writes statements that fill an
// array from the variables named in x.
#pragma once

#include "lsq/basis.hpp"
#include "lsq/export/c_writer.hpp"

namespace lsq::detail {

using CNames = std::vector<std::string>;

/// A C array, from some entry on.
struct CArray {
  std::string name;
  Index first = 0;

  /// The entry at a number or an expression.
  std::string operator[](Index j) const { return name + '[' + std::to_string(first + j) + ']'; }
  std::string operator[](const char* j) const {
    return name + '[' + (first > 0 ? std::to_string(first) + " + " : "") + j + ']';
  }
};

template <class Real, class B>
void write_columns(CWriter<Real>& c, const B& basis, const CNames& x, const CArray& out) {
  static_assert(is_polynomial<B> || std::same_as<B, Identity>,
                "lsq: to_c takes polynomials, chebyshev, fourier and bspline, alone or combined. "
                "It cannot see into other bases.");
  Terms terms(checked_size(basis, std::ssize(x)));
  describe_terms(basis, std::ssize(x), terms);
  for (Index j = 0; const auto& [kind, parent, predictor] : terms) {
    const std::string factor = kind == Term::Kind::constant ? "1" : x.begin()[predictor];
    c.line(out[j++], " = ", parent < 0 ? factor : out[parent] + " * " + factor, ";");
  }
}

template <class Real>
void write_columns(CWriter<Real>& c, const Chebyshev& basis, const CNames& x, const CArray& out) {
  const long double centre = (basis.lo() + basis.hi()) / 2,
                    half_width = (basis.hi() - basis.lo()) / 2;
  const Real origin = c.origin_of(centre, half_width);
  c.line(out[Index{0}], " = 1;");
  if (basis.degree() == 0) return;
  c.line(out[1], " = ", c.shifted(c.shifted(x[0], origin), static_cast<Real>(centre - origin)),
         " * ", 1 / half_width, ";");
  c.line("for (int k = 2; k <= ", basis.degree(), "; ++k) ", out["k"], " = 2 * ", out[1], " * ",
         out["k - 1"], " - ", out["k - 2"], ";");
}

/// Whole periods leave x in two parts, of which the first is exact (Cody and Waite). Half the angle
/// is then within ±π/2, where a short Taylor series serves, and rotations give the harmonics.
template <class Real>
void write_columns(CWriter<Real>& c, const Fourier& basis, const CNames& x, const CArray& out) {
  constexpr int last_power = std::same_as<Real, float> ? 14 : 22;  // reaches ε at π/2.
  const long double period = basis.period();
  const int shift = std::numeric_limits<Real>::digits / 2 - 1 - std::ilogb(period);
  const long double head = std::ldexp(std::round(std::ldexp(period, shift)), -shift);
  c.line("{");
  c.line("const ", c.real, " turns = ", x[0], " * ", 1 / period, " + (", x[0], " < 0 ? ", -0.5,
         " : ", 0.5, ");");
  c.line("const ", c.real, " n = turns > ", -1e18, " && turns < ", 1e18, " ? (", c.real,
         ")(long long)turns : turns;");
  c.line("const ", c.real, " a = ((", x[0], " - n * ", head, ") - n * ", period - head, ") * ",
         std::numbers::pi_v<long double> / period, ";");
  c.line(c.real, " co = 1, si = 1, re = 1, im = 0;");
  c.line("for (int k = ", last_power, "; k > 0; k -= 2) {");
  c.line("co = 1 - co * a * a / (", c.real, ")(k * (k - 1));");
  c.line("si = 1 - si * a * a / (", c.real, ")(k * (k + 1));");
  c.line("}");
  c.line("const ", c.real, " cosine = (co - a * si) * (co + a * si), sine = 2 * a * si * co;");
  c.line(out[Index{0}], " = 1;");
  c.line("for (int k = 1; k <= ", basis.harmonics(), "; ++k) {");
  c.line(out["2 * k - 1"], " = re * cosine - im * sine;");
  c.line(out["2 * k"], " = im = im * cosine + re * sine;");
  c.line("re = ", out["2 * k - 1"], ";");
  c.line("}");
  c.line("}");
}

/// The Cox-de Boor recurrence, on the piece that holds x.
template <class Real, class Knot>
void write_columns(CWriter<Real>& c, const BSpline<Knot>& basis, const CNames& x,
                   const CArray& out) {
  const Knot* t = basis.knots().data();
  const Index g = basis.degree(), count = basis.size(1);
  const Real origin = c.origin_of((t[g] + t[count]) / 2, (t[count] - t[g]) / 2);
  c.line("{");
  c.table("t", count + g + 1, [&](Index i) { return t[i] - origin; });
  c.line("const ", c.real, " u = ", c.shifted(x[0], origin), ";");
  c.line("int i = ", std::upper_bound(t, t + count, t[g]) - t - 1, ";");
  c.line("while (i < ", std::lower_bound(t, t + count, t[count]) - t - 1,
         " && u >= t[i + 1]) ++i;");
  c.line("for (int k = 0; k < ", count, "; ++k) ", out["k"], " = 0;");
  c.line(c.real, " *b = &", out["i"], " - ", g, ";");
  c.line("b[0] = 1;");
  c.line("for (int k = 0; k < ", g, "; ++k) {");
  c.line(c.real, " carried = 0;");
  c.line("for (int r = 0; r <= k; ++r) {");
  c.line("const ", c.real,
         " above = t[i + r + 1], below = t[i + r - k], share = b[r] / (above - below);");
  c.line("b[r] = carried + (above - u) * share;");
  c.line("carried = (u - below) * share;");
  c.line("}");
  c.line("b[k + 1] = carried;");
  c.line("}");
  c.line("}");
}

/// A polynomial in one does not come here, as the fit knows its terms.
template <class Real>
void write_columns(CWriter<Real>& c, const AnyBasis& basis, const CNames& x, const CArray& out) {
  if (const auto* held = basis.target<BSpline<>>()) return write_columns(c, *held, x, out);
  if (const auto* held = basis.target<Chebyshev>()) return write_columns(c, *held, x, out);
  if (const auto* held = basis.target<Fourier>()) return write_columns(c, *held, x, out);
  fail("to_c cannot see into this AnyBasis. Fit with the basis that it holds.");
}

/// The columns of a basis, in an array of their own.
template <class Real, class B>
CArray columns_apart(CWriter<Real>& c, const B& basis, const CNames& x) {
  CArray columns{c.array(checked_size(basis, std::ssize(x)))};
  write_columns(c, basis, x, columns);
  return columns;
}

template <class Real, class A, class B>
void write_columns(CWriter<Real>& c, const Concat<A, B>& basis, const CNames& x,
                   const CArray& out) {
  write_columns(c, basis.first(), x, out);
  write_columns(c, basis.second(), x, {out.name, out.first + basis.first().size(std::ssize(x))});
}

template <class Real, class A, class B>
void write_columns(CWriter<Real>& c, const Tensor<A, B>& basis, const CNames& x,
                   const CArray& out) {
  const CArray a = columns_apart(c, basis.first(), x), b = columns_apart(c, basis.second(), x);
  const Index size = basis.second().size(std::ssize(x));
  c.line("for (int k = 0; k < ", basis.size(std::ssize(x)), "; ++k) ", out["k"], " = ", a.name,
         "[k / ", size, "] * ", b.name, "[k % ", size, "];");
}

template <class Real, class B>
void write_columns(CWriter<Real>& c, const NoIntercept<B>& basis, const CNames& x,
                   const CArray& out) {
  const CArray all = columns_apart(c, basis.basis(), x);
  c.line("for (int k = 0; k < ", basis.size(std::ssize(x)), "; ++k) ", out["k"], " = ", all.name,
         "[k + (k >= ", basis.dropped_column(std::ssize(x)), ")];");
}

template <class Real, class B, int Count>
void write_columns(CWriter<Real>& c, const OnColumns<B, Count>& basis, const CNames& x,
                   const CArray& out) {
  CNames chosen;
  for (const Index column : basis.columns()) chosen.push_back(x.begin()[column]);
  write_columns(c, basis.basis(), chosen, out);
}

}  // namespace lsq::detail
