// NIST's Statistical Reference Datasets for linear regression, from the folder that LSQ_NIST names.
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

/// None if LSQ_NIST is not set.
inline std::vector<NistSet> nist_sets() {
  const char* folder = std::getenv("LSQ_NIST");
  if (folder == nullptr || *folder == '\0') return {};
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
