// Seeded predictors of the kinds on which fast local fits go wrong.
#pragma once

#include "support/data.hpp"

namespace test {

struct Awkward {
  std::string name;
  MatrixXd x;
  VectorXd y;
  MatrixXd queries;  ///< rows of the data first, then points between and beyond them
};

/// Each set is laid out for the bandwidth k, and spans about 1 but for its oddity.
inline std::vector<Awkward> awkward_sets(Index n, Index d, double k, Index queries,
                                         std::uint64_t seed = 1) {
  Random random(seed);
  std::vector<Awkward> sets;
  const auto add = [&](const std::string& name, const auto& bend, double offset = 0) {
    Awkward& set =
        sets.emplace_back(Awkward{name, random.uniform(n, d), 0.3 * random.normal(n), {}});
    for (Index i = 0; i < set.x.size(); ++i) set.x.data()[i] = bend(set.x.data()[i], i);
    set.y += (12 * set.x.rowwise().sum()).array().sin().matrix();
    set.queries.resize(2 * queries, d);
    set.queries << set.x.topRows(queries), 1.1 * random.uniform(queries, d).array() - 0.05;
    set.x.array() += offset;
    set.queries.array() += offset;
  };
  const auto same = [](double u, Index /*i*/) { return u; };
  add("uniform", same);
  add("epoch offset", same, 1.7e9);
  add("lognormal", [&](double, Index) { return 0.2 * std::exp(random.normal()); });
  add("clustered",
      [&](double u, Index) { return std::floor(6 * u) / 5 + 0.003 * random.normal(); });
  add("tied", [](double u, Index) { return std::floor(16 * u) / 16; });
  add("far outlier", [](double u, Index i) { return i == 1 ? 1e6 : u; });
  for (const int gap : {3, 10, 30}) {
    const double width = std::min(gap * k, 0.8);
    add("gap of " + std::to_string(gap),
        [&](double u, Index i) { return i < n ? u * (1 - width) + (u < 0.5 ? 0 : width) : u; });
  }
  return sets;
}

}  // namespace test
