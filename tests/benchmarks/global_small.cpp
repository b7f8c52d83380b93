// The calls that programs make most: small fits, single predictions and the step of a control loop.
#include "benchmarks/global.hpp"
#include "benchmarks/global_small_peers.hpp"

namespace bench {
namespace {

using Peer = void (*)(const peers::Problem&, double*);

Result time_small_peer(Peer peer, const Regression& data) {
  VectorXd theta(data.x.cols());
  const double seconds = best_time([&] { peer(data.problem(), theta.data()); });
  return {seconds, error_of(data.x, data.y, theta)};
}

template <class X, class Y>
Result time_small_fit(const X& x, const Y& y, const Regression& data) {
  return {best_time([&] { return lsq::ols(x, y); }),
          error_of(data.x, data.y, lsq::ols(x, y).coefficients())};
}

template <int N, int P>
void small_fits(const std::string& peer, Peer dynamic, Peer fixed, double target) {
  const Regression data(N, P);
  report("`ols`, " + shape(N, P), time_small_fit(data.x, data.y, data), peer,
         time_small_peer(dynamic, data), target);
  const Eigen::Matrix<double, N, P> x = data.x;
  const Eigen::Matrix<double, N, 1> y = data.y;
  report("`ols`, fixed-size " + shape(N, P), time_small_fit(x, y, data), peer,
         time_small_peer(fixed, data), target);
}

void small_fits_from_20_rows(const std::string& peer, Peer dynamic, Peer fixed, double target) {
  small_fits<20, 3>(peer, dynamic, fixed, target);
  small_fits<30, 6>(peer, dynamic, fixed, target);
  small_fits<100, 4>(peer, dynamic, fixed, target);
  small_fits<250, 8>(peer, dynamic, fixed, target);
}

BENCH_CASE(table, 17, "small-qr") {
  small_fits<10, 2>("Eigen `householderQr`", peers::eigen_qr, peers::eigen_fixed_qr, 2);
  small_fits_from_20_rows("Eigen `householderQr`", peers::eigen_qr, peers::eigen_fixed_qr, 2);
}

BENCH_CASE(table, 18, "small-normal") {
  small_fits_from_20_rows("Eigen normal equations", peers::eigen_normal, peers::eigen_fixed_normal,
                          1);
}

/// Errors are against the same sum in long double, relative to the largest value.
BENCH_CASE(table, 19, "predict") {
  using LongVector = Eigen::Matrix<long double, Eigen::Dynamic, 1>;
  const auto error = [](const VectorXd& got, const LongVector& want) {
    return static_cast<double>((got.cast<long double>() - want).cwiseAbs().maxCoeff() /
                               want.cwiseAbs().maxCoeff());
  };
  const Curve curve(1000);
  const auto cubic = lsq::ols(lsq::polynomial(3), curve.x, curve.y);
  const Eigen::Vector4d c = cubic.coefficients();
  VectorXd values(curve.x.size());
  LongVector want(values.size());
  const auto horner = [&](auto x) { return ((c[3] * x + c[2]) * x + c[1]) * x + c[0]; };
  for (Index i = 0; i < want.size(); ++i) want[i] = horner(static_cast<long double>(curve.x[i]));
  const auto each_point = [&](const auto& at) -> Result {
    const double seconds = best_time([&] {
      for (Index i = 0; i < values.size(); ++i) values[i] = at(curve.x[i]);
    });
    return {seconds / static_cast<double>(values.size()), error(values, want)};
  };
  report("`predict_at` of a cubic", each_point([&](double x) { return cubic.predict_at(x); }),
         "Horner's rule, a point at a time", each_point(horner), 0.33);

  for (const auto& size : {std::pair<Index, Index>{1000, 9}, {100'000, 9}, {100'000, 32}}) {
    const Regression data(size.first, size.second);
    const auto fit = lsq::ols(data.x, data.y);
    const VectorXd theta = fit.coefficients();
    want = data.x.cast<long double>().lazyProduct(theta.cast<long double>());
    values.resize(want.size());
    const double theirs =
        best_time([&] { peers::eigen_product(data.problem(), theta.data(), values.data()); });
    report("`predict`, " + shape(size.first, size.second),
           {best_time([&] { return fit.predict(data.x); }), error(fit.predict(data.x), want)},
           "Eigen X·θ", {theirs, error(data.x * theta, want)});
  }
}

/// Errors are those of the last coefficients, against `wls` with the faded weights.
BENCH_CASE(table, 20, "control") {
  constexpr Index steps = 2000;
  constexpr double factor = 0.99;
  const Regression data(steps, 3);
  VectorXd w(steps), fitted(steps), theta(3);
  for (Index i = 0; i < steps; ++i) w[i] = std::pow(factor, static_cast<double>(steps - 1 - i));
  const VectorXd want = lsq::wls(data.x, data.y, w).coefficients();
  const auto error = [&] { return (theta - want).norm() / want.norm(); };
  const double seconds = best_time(
      [&] { peers::recursive_least_squares(data.problem(), factor, fitted.data(), theta.data()); });
  const Result theirs{seconds / steps, error()};

  const auto time_loop = [&](const auto& update) {
    return best_time([&] {
      lsq::Accumulator plant(lsq::linear(), lsq::predictors<2>);
      for (Index i = 0; i < steps; ++i) {
        const Eigen::Vector2d point = data.x.row(i).tail(2);
        update(plant, point, data.y[i]);
        fitted[i] = plant.solve().predict_at(point);
      }
      theta = plant.solve().coefficients();
    });
  };
  const double forgetting = time_loop([](auto& plant, const auto& point, double y) {
    plant.forget(factor);
    plant.add_one(point, y);
  });
  report("a control loop's step with `forget`, 3 columns", {forgetting / steps, error()},
         "recursive least squares", theirs, 0.12);
  const double tracking =
      time_loop([](auto& plant, const auto& point, double y) { plant.track(point, y, factor); });
  report("the same with `track`", {tracking / steps}, "recursive least squares", theirs, 0.12);
}

BENCH_CASE(sweep, 17, "small-shapes") {
  for (const Index p : {2, 5, 9, 13, 16}) {
    for (const Index n : {p + 5, 5 * p + 2, Index{177}, Index{611}}) {
      const Regression data(n, p);
      report("`ols`, " + shape(n, p), time_small_fit(data.x, data.y, data), "Eigen `householderQr`",
             time_small_peer(peers::eigen_qr, data));
    }
  }
}

}  // namespace
}  // namespace bench
