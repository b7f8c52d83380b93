// What the table leaves out, each beside the obvious Eigen code for the job.
#include <fstream>

#include "benchmarks/global.hpp"

namespace bench {
namespace {

template <class Ours, class Theirs>
void compare(const std::string& job, const Ours& ours, const std::string& peer,
             const Theirs& theirs, double target = 1) {
  report(job, {best_time(ours)}, peer, {best_time(theirs)}, target);
}

template <class Ours>
void against_qr(const std::string& job, const Ours& ours, const peers::Problem& problem) {
  VectorXd theta(problem.p * problem.k);
  compare(job, ours, "Eigen `householderQr`", [&] { peers::eigen_qr(problem, theta.data()); });
}

BENCH_CASE(sweep, 101, "sizes") {
  const std::pair<Index, Index> shapes[] = {{10, 2},    {50, 5},    {150, 3},     {100, 20},
                                            {400, 2},   {700, 13},  {5000, 5},    {30'000, 21},
                                            {300, 200}, {7000, 70}, {3000, 1000}, {10'000'000, 2}};
  for (const auto& [n, p] : shapes) {
    const Regression data(n, p);
    against_qr(
        "`ols`, " + shape(n, p), [&data] { return lsq::ols(data.x, data.y); }, data.problem());
  }
}

BENCH_CASE(sweep, 102, "inputs") {
  const Index n = 300'000, p = 11;
  const Regression data(n, p);
  const std::string job = ", " + shape(n, p);
  VectorXd theta(p);

  const Eigen::Matrix<double, -1, -1, Eigen::RowMajor> rows = data.x;
  compare(
      "row-major" + job, [&] { return lsq::ols(rows, data.y); }, "Eigen `householderQr`",
      [&] {
        peers::eigen_qr_row_major({rows.data(), data.y.data(), n, p}, theta.data());
      });

  const Regression pair(n, 2);
  const std::vector<double> listed_x(pair.x.col(1).begin(), pair.x.col(1).end()),
      listed_y(pair.y.begin(), pair.y.end());
  Eigen::Matrix<double, -1, 2, Eigen::RowMajor> mixed(n, 2);
  mixed << pair.x.col(1), pair.y;
  against_qr(
      "a line from `std::vector`", [&] { return lsq::ols(lsq::linear(), listed_x, listed_y); },
      pair.problem());
  against_qr(
      "a line from strided columns",
      [&] { return lsq::ols(lsq::linear(), mixed.col(0), mixed.col(1)); }, pair.problem());

  const Eigen::MatrixXf x = data.x.cast<float>();
  const Eigen::VectorXf y = data.y.cast<float>();
  Eigen::VectorXf floats(p);
  compare(
      "float" + job, [&] { return lsq::ols(x, y); }, "Eigen `householderQr`",
      [&] { peers::eigen_qr_float(x.data(), y.data(), n, p, floats.data()); });

  test::Random random(1);
  const VectorXd positive = random.uniform(n), mask = (2 * positive).array().floor();
  for (const VectorXd* w : {&positive, &mask}) {
    against_qr((w == &mask ? "half the weights zero" : "weights") + job,
               [&] { return lsq::wls(data.x, data.y, *w); },
               {data.x.data(), data.y.data(), n, p, 1, w->data()});
  }
  against_qr(
      "ridge" + job, [&] { return lsq::ols(data.x, data.y, {.ridge = 1}); }, data.problem());
  const VectorXd exact = data.x * VectorXd::Ones(p);
  against_qr("y without noise" + job, [&] { return lsq::ols(data.x, exact); },
             {data.x.data(), exact.data(), n, p});
  MatrixXd twice = data.x;
  twice.col(p - 1) = twice.col(1);
  against_qr(
      "an aliased column" + job, [&] { return lsq::ols(twice, data.y); }, data.problem());

  const Regression few(5000, p);
  const MatrixXd many = few.x * random.normal(p, 1000) + random.normal(5000, 1000);
  against_qr("1000 responses, " + shape(5000, p), [&] { return lsq::ols(few.x, many); },
             {few.x.data(), many.data(), 5000, p, 1000});
}

BENCH_CASE(sweep, 103, "bases") {
  const Curve data(200'000);
  const auto basis_beside_qr = [&](const std::string& name, const auto& basis, const MatrixXd& x) {
    const MatrixXd design = lsq::design_matrix(basis, x);
    VectorXd theta(design.cols());
    compare(
        name + ", 2e5 points", [&] { return lsq::ols(basis, x, data.y); }, "Eigen QR, given X",
        [&] {
          peers::eigen_qr({design.data(), data.y.data(), design.rows(), design.cols()},
                          theta.data());
        });
  };
  test::Random random(2);
  basis_beside_qr("`polynomial(6)`, lognormal x", lsq::polynomial(6),
                  random.normal(data.x.size()).array().exp());
  basis_beside_qr("`polynomial(3)`, 3 predictors", lsq::polynomial(3),
                  random.uniform(data.x.size(), 3));
  basis_beside_qr("`chebyshev(9)`", lsq::chebyshev(9, 0, 1), data.x);
  basis_beside_qr("`fourier(5)`", lsq::fourier(5, 1), data.x);
  basis_beside_qr("`rbf`, 15 centres", lsq::rbf(VectorXd::LinSpaced(15, 0, 1), 0.07), data.x);
  basis_beside_qr("`bspline`, 12 intervals", lsq::bspline(3, lsq::uniform_knots(3, 12, data.x)),
                  data.x);
  basis_beside_qr("`polynomial(2) + fourier(3)`", lsq::polynomial(2) + lsq::fourier(3, 0.3),
                  data.x);
}

BENCH_CASE(sweep, 104, "statistics") {
  const Regression data(200'000, 9);
  const auto fit = [&] { return lsq::ols(data.x, data.y); };
  VectorXd out(data.y.size());
  const auto peer = [&](void (*call)(const peers::Problem&, double*)) {
    return [&, call] { call(data.problem(), out.data()); };
  };
  compare(
      "fit and `standard_errors`, 2e5×9", [&] { return fit().standard_errors(); }, "Eigen QR",
      peer(peers::eigen_standard_errors));
  compare(
      "fit and `influence`, 2e5×9", [&] { return lsq::influence(fit(), data.x, data.y); },
      "Eigen QR", peer(peers::eigen_leverage));
  compare(
      "fit and `confidence_band`, 2e5×9", [&] { return fit().confidence_band(data.x); }, "Eigen QR",
      peer(peers::eigen_leverage));
  compare(
      "fit and `robust_covariance`, 2e5×9",
      [&] { return lsq::robust_covariance(fit(), data.x, data.y); }, "Eigen QR",
      peer(peers::eigen_hc3));
}

BENCH_CASE(sweep, 105, "predict") {
  const Regression data(200'000, 9);
  const auto fit = lsq::ols(data.x, data.y);
  const VectorXd theta = fit.coefficients();
  double out = 0;
  compare(
      "`predict`, 2e5×9", [&] { return fit.predict(data.x); }, "Eigen X·θ",
      [&] { peers::eigen_product(data.problem(), theta.data(), &out); });
  const Curve curve(200'000);
  const auto quintic = lsq::ols(lsq::polynomial(5), curve.x, curve.y);
  const auto horner = [&](Index n) {
    return [&, n] { peers::eigen_horner(curve.x.data(), n, theta.data(), 6, &out); };
  };
  compare(
      "`predict`, degree 5, 2e5 points", [&] { return quintic.predict(curve.x); },
      "Eigen, Horner's rule", horner(curve.x.size()));
  compare(
      "`predict_at`, degree 5", [&] { return quintic.predict_at(curve.x[0]); },
      "Eigen, Horner's rule", horner(1));
}

BENCH_CASE(sweep, 106, "streams") {
  for (const Index p : {2, 7}) {
    const Regression data(20'000, p);
    VectorXd out(data.x.size());
    for (const Index window : {30, 250, 2000}) {
      compare(
          "`rolling`, " + shape(20'000, p) + ", window " + std::to_string(window),
          [&] { return lsq::rolling(lsq::identity(), data.x, data.y, window); },
          "Eigen QR for each window",
          [&] { peers::eigen_rolling(data.problem(), window, out.data()); });
    }
    const auto one_by_one = [&] {
      lsq::Accumulator accumulator(lsq::identity(), p);
      for (Index i = 0; i < data.y.size(); ++i) accumulator.add_one(data.x.row(i), data.y[i]);
      return accumulator.solve();
    };
    compare("`add_one`, " + shape(20'000, p), one_by_one, "Eigen rank-one updates",
            [&] { peers::eigen_row_by_row(data.problem(), out.data()); });
  }
}

BENCH_CASE(sweep, 107, "limits") {
  const std::pair<Index, Index> shapes[] = {
      {1'000'000, 8}, {1'000'000, 32}, {200'000, 128}, {20'000, 512}};
  for (const auto& [n, p] : shapes) {
    const Regression data(n, p);
    const std::string job = "`ols`, " + shape(n, p);
    const double ours = best_time([&] { return lsq::ols(data.x, data.y); });
    const double reading = best_time([&] {
      return peers::read_all(data.x.data(), data.x.size()) +
             peers::read_all(data.y.data(), data.y.size());
    });
    const Index products = n * (p + 1) * (p + 2) / 2;
    report(job, {ours}, "reading X and y once", {reading}, 0);
    report(job, {ours}, "its multiply-adds, in registers",
           {best_time([&] { return peers::multiply_adds(products); })}, 0);
  }
}

#if defined(_OPENMP)
BENCH_CASE(sweep, 108, "threads") {
  const auto two_against_one = [](const std::string& job, const Regression& data) {
    const auto on = [&](int threads) {
      return [&, threads] {
        omp_set_num_threads(threads);
        return lsq::ols(data.x, data.y);
      };
    };
    const double two = best_time(on(2));
    report(job + ", two threads", {two}, "one thread", {best_time(on(1))}, 1.7);
  };
  two_against_one("`ols`, 2e5×128", {200'000, 128});
  two_against_one("`ols`, 2e4×512", {20'000, 512});
  two_against_one("`ols`, ill-conditioned 1e6×32", {1'000'000, 32, 1e-6});
}
#endif

/// The peak of resident memory in kB since the last call, from Linux's /proc; 0 elsewhere.
long peak_memory() {
  std::ifstream status("/proc/self/status");
  long peak = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> peak;
  std::ofstream("/proc/self/clear_refs") << "5";
  return peak;
}

BENCH_CASE(sweep, 109, "memory") {
  const VectorXd x = VectorXd::LinSpaced(100'000'000, 0, 1), y = x.array().sqrt();
  peak_memory();
  const long before = peak_memory();
  const double seconds = time_once([&] { return lsq::ols(lsq::polynomial(10), x, y); });
  report("polynomial of degree 10, 1e8 points: " + std::to_string(peak_memory() - before) +
             " kB beyond its input",
         {seconds}, "reading x and y once", {time_once([&] {
           return peers::read_all(x.data(), x.size()) + peers::read_all(y.data(), y.size());
         })},
         0);
}

}  // namespace
}  // namespace bench
