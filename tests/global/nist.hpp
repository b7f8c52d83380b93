// NIST's Statistical Reference Datasets for linear regression, from the folder that LSQ_NIST names.
// Two of them follow from a formula, and need no folder.
#pragma once

#include <cstdlib>

#include "lsq/basis.hpp"
#include "support/data.hpp"

namespace test {

struct NistSet {
  std::string name;
  MatrixXd x;
  VectorXd y;
  Index degree;
  bool intercept;
  VectorXd coefficients;
  VectorXd standard_errors;
  double sigma;
  double r_squared;

  template <class Use>
  auto with_basis(const Use& use) const {
    return intercept ? use(lsq::polynomial(degree)) : use(lsq::identity());
  }
};

/// Wampler's y = Σ xʲ, or with one decimal Σ (x/10)ʲ, over j = 0 … 5 and at x = 0 … 20.
inline NistSet wampler(const std::string& name, int decimals) {
  constexpr Index n = 21, degree = 5;
  const auto decimal = [decimals](std::int64_t whole, Index power) {  // rounded as from a file
    return std::stod(std::to_string(whole) + "e-" + std::to_string(decimals * power));
  };
  const VectorXd zeros = VectorXd::Zero(degree + 1);
  NistSet set{name, MatrixXd(n, 1), VectorXd(n), degree, true, zeros, zeros, 0, 1};
  for (Index j = 0; j <= degree; ++j) set.coefficients[j] = decimal(1, j);
  for (Index x = 0; x < n; ++x) {
    std::int64_t whole = 0, unit = 1;
    for (Index j = 0; j <= degree; ++j, unit *= decimals == 0 ? 1 : 10) whole = whole * x + unit;
    set.x(x, 0) = static_cast<double>(x);
    set.y[x] = decimal(whole, degree);
  }
  return set;
}

inline std::vector<NistSet> generated_sets() {
  return {wampler("wampler1", 0), wampler("wampler2", 1)};
}

/// Empty if LSQ_NIST is not set.
inline std::string nist_folder() {
  const char* folder = std::getenv("LSQ_NIST");
  return folder != nullptr ? folder : "";
}

/// Those in the folder, or without one the generated sets.
inline std::vector<NistSet> nist_sets() {
  const std::string folder = nist_folder();
  if (folder.empty()) return generated_sets();
  const auto file = [&](const std::string& name) { return Csv(folder + ('/' + name) + ".csv"); };
  const Csv models = file("models");
  std::vector<NistSet> sets;
  for (Index i = 0; i < models.rows(); ++i) {
    const std::string& name = models.text(i, "name");
    const Csv data = file(name), certified = file(name + ".certified");
    sets.push_back({name, data.x(), data.y(), static_cast<Index>(models.number(i, "degree")),
                    models.number(i, "intercept") != 0, certified.column("estimate"),
                    certified.column("std_error"), models.number(i, "residual_sd"),
                    models.number(i, "r_squared")});
  }
  return sets;
}

/// The fewest correct digits of any entry, as NIST counts them: absolute where the value is 0.
inline double digits(const VectorXd& got, const VectorXd& certified) {
  constexpr double certified_digits = 15;
  double worst = 0;
  for (Index i = 0; i < got.size(); ++i) {
    worst = std::max(worst, error(got[i], certified[i], certified[i] == 0 ? 1 : 0));
  }
  return worst > 0 ? std::clamp(-std::log10(worst), 0.0, certified_digits) : certified_digits;
}

}  // namespace test
