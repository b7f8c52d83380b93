// The global rows of the speed table.
#include "benchmarks/global.hpp"

namespace bench {
namespace {

Result time_ols(const Regression& data) {
  return {best_time([&] { return lsq::ols(data.x, data.y); }),
          error_of(data.x, data.y, lsq::ols(data.x, data.y).coefficients())};
}

Result time_peer(void (*peer)(const peers::Problem&, double*), const Regression& data) {
  VectorXd theta(data.x.cols());
  const double seconds = best_time([&] { peer(data.problem(), theta.data()); });
  return {seconds, error_of(data.x, data.y, theta)};
}

/// It gets a fresh copy of the data off the clock.
Result time_getsls([[maybe_unused]] const Regression& data) {
#if defined(BENCH_HAS_LAPACK)
  Regression copy = data;
  const double seconds = best_time(
      [&] { copy = data; },
      [&] { peers::lapack_getsls(copy.x.data(), copy.y.data(), copy.x.rows(), copy.x.cols()); });
  return {seconds, error_of(data.x, data.y, copy.y.head(data.x.cols()))};
#else
  return {};
#endif
}

void against_normal_equations(Index n, Index p, double target) {
  const Regression data(n, p);
  Result theirs = time_peer(peers::eigen_normal, data);
  std::string peer = "Eigen normal equations";
#if defined(BENCH_HAS_LAPACK)
  if (const Result blas = time_peer(peers::blas_normal, data); blas.seconds < theirs.seconds) {
    theirs = blas;
    peer = "OpenBLAS normal equations";
  }
#endif
  report("`ols`, " + shape(n, p), time_ols(data), peer, theirs, target);
}

BENCH_CASE(table, 1, "tall") {
  against_normal_equations(1'000'000, 8, 2);
  against_normal_equations(1'000'000, 32, 2);
}

BENCH_CASE(table, 2, "wide") {
  against_normal_equations(200'000, 128, 1.3);
  against_normal_equations(20'000, 512, 1);
}

BENCH_CASE(table, 3, "ill-conditioned") {
  for (const Index p : {8, 32}) {
    const Regression data(1'000'000, p, 1e-6);
    report("`ols`, ill-conditioned " + shape(1'000'000, p), time_ols(data), "LAPACK `dgetsls`",
           time_getsls(data), p == 8 ? 2 : 1);
  }
}

BENCH_CASE(table, 4, "small") {
  const Regression data(1000, 8);
  report("`ols`, 1000×8", time_ols(data), "Eigen `householderQr`", time_peer(peers::eigen_qr, data),
         2);
}

BENCH_CASE(table, 5, "polynomial") {
  const Curve data(1'000'000);
  const auto power = [&](Index i, Index j, auto before) {
    return j > 0 ? before * data.x[i] : before;
  };
  for (const Index degree : {3, 10}) {
    const auto ours = [&] { return lsq::ols(lsq::polynomial(degree), data.x, data.y); };
    const auto fit = ours();
    VectorXd theta(degree + 1);
    const double theirs =
        best_time([&] { peers::eigen_vandermonde(data.problem(degree + 1), theta.data()); });
    report("polynomial of degree " + std::to_string(degree) + ", 1e6 points",
           {best_time(ours), error_of(fit, power, data.y, fit.coefficients())},
           "Eigen Vandermonde and QR", {theirs, error_of(fit, power, data.y, theta)},
           degree == 3 ? 30 : 50);
  }
}

BENCH_CASE(table, 6, "spline") {
  const Curve data(1'000'000);
  const VectorXd knots = lsq::uniform_knots(3, 199, 0.0, 1.0);
  const auto basis = lsq::bspline(3, knots);
  const auto ours = [&] { return lsq::ols(basis, data.x, data.y); };
  const auto fit = ours();
  VectorXd theta(basis.size(1));
  const double theirs = best_time(
      [&] { peers::eigen_sparse_spline(data.problem(theta.size()), knots.data(), theta.data()); });

  std::vector<Index> first(static_cast<std::size_t>(data.x.size()));
  MatrixXd band(data.x.size(), 4);
  basis.evaluate_band<double>(data.x, first, band);
  const auto entry = [&](Index i, Index j, auto /*before*/) {
    const Index place = j - first.begin()[i];
    return place >= 0 && place < 4 ? band(i, place) : 0;
  };
  report("cubic B-spline, 200 knots, 1e6 points",
         {best_time(ours), error_of(fit, entry, data.y, fit.coefficients())},
         "Eigen sparse normal equations", {theirs, error_of(fit, entry, data.y, theta)}, 5);
}

BENCH_CASE(table, 7, "accumulator") {
  const Regression data(1'000'000, 8);
  const auto ours = [&] {
    constexpr Index block = 1000;
    lsq::Accumulator accumulator(lsq::identity(), 8);
    for (Index i = 0; i < data.y.size(); i += block) {
      accumulator.add(data.x.middleRows(i, block), data.y.segment(i, block));
    }
    return accumulator.solve();
  };
  report("`Accumulator`, 1e6×8 in blocks of 1000",
         {best_time(ours), error_of(data.x, data.y, ours().coefficients())}, "LAPACK `dgetsls`",
         time_getsls(data), 2);
}

}  // namespace
}  // namespace bench
