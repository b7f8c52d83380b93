// What the local benchmarks share: their data, the plain loop as a peer, and the true values.
#pragma once

#include <Eigen/QR>

#include "harness.hpp"
#include "local_peers.hpp"
#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "support/data.hpp"

namespace bench {

struct Problem {
  MatrixXd x, y;
  PlainKernel kernel = PlainKernel::gaussian;
  double width = 0.02;
  Index neighbours = 0;
  Index degree = 1;
  VectorXd w{};

  /// y = sin(12·Σx) + noise of sd 0.3.
  explicit Problem(MatrixXd points, Index responses = 1)
      : x(std::move(points)), y(0.3 * test::Random(7).normal(x.rows(), responses)) {
    y.colwise() += (12 * x.rowwise().sum()).array().sin().matrix();
  }

  /// The formula at one query, by QR in long double on rows sorted from heavy to light.
  [[nodiscard]] double truth(const Eigen::RowVectorXd& query) const {
    using Long = long double;
    const lsq::Matrix<Long> offsets = x.cast<Long>().rowwise() - query.cast<Long>();
    std::vector<std::pair<Long, Index>> order;
    for (Index i = 0; i < x.rows(); ++i) order.emplace_back(offsets.row(i).norm(), i);
    std::sort(order.begin(), order.end());
    const Long k = neighbours > 0 ? order.data()[neighbours - 1].first : width;
    const auto weight = [&](Long d) {
      const Long by_kernel[] = {lsq::Gaussian()(d / k),     lsq::Exponential()(d / (2 * k * k)),
                                lsq::Tricube()(d / k),      lsq::Bisquare()(d / k),
                                lsq::Epanechnikov()(d / k), 1 / (1 + d * d / (k * k))};
      return by_kernel[static_cast<int>(kernel)];
    };
    const auto basis = lsq::polynomial(degree);
    const Index p = basis.size(x.cols());
    const Long negligible = 1e-24L * weight(order.data()[std::min(4 * p, x.rows() - 1)].first);
    const Index used =
        std::partition_point(order.begin(), order.end(),
                             [&](auto row) { return weight(row.first) > negligible; }) -
        order.begin();
    lsq::Matrix<Long> near(used, x.cols());
    lsq::Vector<Long> roots(used), right(used);
    for (Index i = 0; i < used; ++i) {
      const auto [distance, row] = order.data()[i];
      near.row(i) = offsets.row(row) / k;
      roots[i] = std::sqrt(weight(distance) * (w.size() > 0 ? w[row] : 1));
      right[i] = roots[i] * y(row, 0);
    }
    if (used < p || order[0].first == order.data()[used - 1].first) return none;
    const lsq::Matrix<Long> design = roots.asDiagonal() * lsq::design_matrix(basis, near);
    // A window of neighbours may be of low rank. That leaves the value at one of its rows defined.
    if (neighbours > 0) {
      Eigen::CompleteOrthogonalDecomposition<lsq::Matrix<Long>> factors;
      return static_cast<double>(factors.setThreshold(1e-15L).compute(design).solve(right)[0]);
    }
    return static_cast<double>(design.householderQr().solve(right)[0]);
  }

  /// The worst error of each list of values at a few of the queries, relative to the spread of y.
  [[nodiscard]] std::pair<double, double> errors(const MatrixXd& queries, const VectorXd& ours,
                                                 const VectorXd& theirs) const {
    const Index checked = std::min(ours.size(), theirs.size() > 0 ? theirs.size() : ours.size());
    const Index samples = std::clamp<Index>(2'000'000 / x.rows(), 2, 12);
    std::pair<double, double> worst{0, theirs.size() > 0 ? 0 : none};
    for (Index i = 0; i < samples; ++i) {
      const Index q = i * (checked - 1) / (samples - 1);
      const double value = truth(queries.row(q)),
                   scale = std::max(test::spread(y.col(0)), std::abs(value));
      if (std::isnan(value)) continue;
      worst.first = std::max(std::abs(ours[q] - value) / scale, worst.first);
      if (theirs.size() > 0) {
        worst.second = std::max(std::abs(theirs[q] - value) / scale, worst.second);
      }
    }
    return worst;
  }

  /// The plain loop's time for all the queries, and its values at those that were run. It costs
  /// the same at each query, so a long list is timed on its first ones.
  template <class B>
  [[nodiscard]] RResult plain(const B& basis, const MatrixXd& queries,
                              bool variance = false) const {
    constexpr Index most_pairs = 20'000'000;
    const MatrixXd design = lsq::design_matrix(basis, x);
    const MatrixXd some =
        queries.topRows(std::clamp<Index>(most_pairs / x.rows() / y.cols(), 1, queries.rows()));
    const MatrixXd rows = lsq::design_matrix(basis, some);
    MatrixXd out(some.rows(), y.cols());
    const PlainLocal problem{
        x.data(),      design.data(), y.data(),    w.size() > 0 ? w.data() : nullptr,
        some.data(),   rows.data(),   x.rows(),    x.cols(),
        design.cols(), y.cols(),      some.rows(), kernel,
        width,         neighbours,    variance};
    const double seconds = best_time([&] { plain_local(problem, out.data()); });
    return {seconds * static_cast<double>(queries.rows()) / static_cast<double>(some.rows()),
            out.col(0)};
  }

  /// Times `ours`, which returns the values at the queries, and prints it beside a peer's result.
  template <class Call>
  void compare(const std::string& job, const MatrixXd& queries, const Call& ours,
               const std::string& peer, const RResult& theirs, double target = 1) const {
    const double seconds = best_time(ours);
    const auto [our_error, its_error] =
        errors(queries, ours().col(0).template cast<double>(), theirs.values);
    report(job, {seconds, our_error}, peer, {theirs.seconds, its_error}, target);
  }
};

inline MatrixXd uniform(Index n, Index d = 1) { return test::Random(3).uniform(n, d); }

}  // namespace bench
