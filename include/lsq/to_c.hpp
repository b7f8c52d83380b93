// A global fit as the source of a C function, for firmware.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/export/c_bases.hpp"
#include "lsq/global/fit.hpp"

namespace lsq {
namespace detail {

/// The same function, on centres and scales that Real holds exactly.
template <class Real, class T>
FittedFunction<T> with_maps_in(const FittedFunction<T>& fit) {
  FittedFunction<T> rounded = fit;
  ChangeOfBasis<T> change;
  for (Index v = 0; v < fit.structure.response_variable(0); ++v) {
    const AffineMap<T>& exact = fit.standardization.maps[v];
    AffineMap<T>& map = rounded.standardization.maps[v];
    if (fit.structure.variables[v].degree == 0) continue;
    if (exact.scale < std::numeric_limits<Real>::min() ||
        exact.scale > std::numeric_limits<Real>::max()) {
      fail("x spans about ", 1 / exact.scale, ", which a ", CWriter<Real>::real, " cannot hold");
    }
    Real centre = CWriter<Real>::origin_of(exact.centre, 1 / exact.scale),
         scale = static_cast<Real>(exact.scale);
    memory_barrier(centre), memory_barrier(scale);  // g++ 12 drops a vectorised trip through float
    map.centre = centre, map.scale = scale;
    change.add_variable(fit.structure, v, map, exact);
  }
  change.on_coefficients(rounded.beta.data(), 1);
  return rounded;
}

/// Fills z with the working columns, in which the terms of the fit do not cancel.
template <class Real, class T, class B>
void write_working_columns(CWriter<Real>& c, const FittedFunction<T>& fit, const B& basis,
                           const CNames& x) {
  const DesignStructure& structure = fit.structure;
  const CArray z{"z"};
  c.line("z[0] = 1;");
  if (structure.band > 0) return write_columns(c, basis, x, {z.name, 1});
  const CArray roots = structure.evaluates() ? columns_apart(c, basis, x) : CArray();
  for (Index j = 1; j < structure.columns(); ++j) {
    const ColumnRecurrence<T> column(structure, fit.standardization, j);
    const Index source = structure.variables[column.variable].source;
    c.line(z[j], " = ",
           c.shifted(source < 0 ? x.begin()[column.variable] : roots[source],
                     static_cast<Real>(column.centre)),
           " * ", column.scale, column.lower > 0 ? " * " + z[column.lower] : "",
           column.lowest >= 0 ? " - " + z[column.lowest] : "", ";");
  }
}

}  // namespace detail

/// The C99 source of `Real name(Real x)`, which gives `fit.predict_at(x)` and needs no library.
/// Several predictors are the arguments x1, x2, and so on.
template <std::floating_point Real = double, GlobalFit F>
requires(!std::same_as<Real, long double>) [[nodiscard]] std::string
    to_c(const F& fit, std::string_view name) {
  detail::require_c_identifier(name);
  const auto exact = detail::FitAccess::erased(fit).function();
  detail::require_one_response("to_c", exact.structure.responses);
  const auto function = detail::with_maps_in<Real>(exact);
  const auto& response = function.response_map(0);
  const Index m = function.structure.columns();
  const detail::CNames x = detail::predictor_names({}, function.structure.predictors);

  detail::CWriter<Real> c;
  std::string arguments;
  for (const std::string& predictor : x) {
    arguments += c.joined(arguments.empty() ? "" : ", ", c.real, " ", predictor);
  }
  c.line("/* A least-squares fit in centred form, written by lsq. */");
  c.line(c.real, " ", std::string(name), "(", arguments, ") {");
  c.table("beta", m, [&](Index j) {
    return function.beta(j, 0) / response.scale + (j == 0 ? response.centre : 0);
  });
  c.line(c.real, " z[", m, "], sum = 0;");
  for (Index v = 0; v < std::ssize(x); ++v) {
    if (function.structure.variables[v].degree == 0) c.line("(void)", x.begin()[v], ";");
  }
  detail::write_working_columns(c, function, fit.basis(), x);
  c.line("for (int j = ", m - 1, "; j >= 0; --j) sum += beta[j] * z[j];");
  c.line("return sum;");
  c.line("}");
  return c.source();
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
