// Responses that come one at a time, and penalties.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "benchmarks/global.hpp"
#include "benchmarks/global_prepared_peers.hpp"
#include "lsq/constraints.hpp"
#include "lsq/prepare.hpp"
#include "lsq/reml.hpp"

namespace bench {
namespace {

void prepared_row(Index n, Index p) {
  const Regression data(n, p);
  const auto prepared = lsq::prepare(data.x);
  const auto fit = [&] { return prepared.fit(data.y); };
  VectorXd out(p);
  peers::eigen_store_qr(data.problem());
  const double theirs = best_time([&] { peers::eigen_stored_solve(data.y.data(), out.data()); });
  report("`prepare`, each y, " + shape(n, p),
         {best_time(fit), error_of(data.x, data.y, fit().coefficients())}, "Eigen's stored QR",
         {theirs, error_of(data.x, data.y, out)}, 2);
}

/// The time of `nnls` on each column of y, or none without SciPy. `theta` receives the results.
/// LSQ_PYTHON names a Python that has it.
double scipy_nnls(const MatrixXd& x, const MatrixXd& y, MatrixXd& theta) {
  const std::filesystem::path file = std::filesystem::temp_directory_path() /
                                     ("lsq_nnls_" + std::to_string(std::random_device()()));
  const auto bytes = [](const MatrixXd& a) { return a.size() * Index{sizeof(double)}; };
  std::ofstream(file, std::ios::binary)
      .write(reinterpret_cast<const char*>(x.data()), bytes(x))
      .write(reinterpret_cast<const char*>(y.data()), bytes(y));
  const char* python = std::getenv("LSQ_PYTHON");
  const std::string command =
      std::string(python != nullptr ? python : "python3") +
      " -c 'import sys, timeit, numpy as np; from scipy.optimize import nnls; "
      "n, p = map(int, sys.argv[2:]); a = np.fromfile(sys.argv[1]).reshape(-1, n); "
      "x = a[:p].T.copy(); f = lambda: [nnls(x, y)[0] for y in a[p:]]; "
      "sys.stdout.buffer.write(np.append(min(timeit.repeat(f, number=1, repeat=2)), f()).data)' '" +
      file.string() + "' " + std::to_string(x.rows()) + " " + std::to_string(x.cols()) +
      " 2>/dev/null";
  double seconds = none;
  if (std::FILE* pipe = popen(command.c_str(), "r")) {  // NOLINT(cert-env33-c)
    const auto size = static_cast<std::size_t>(bytes(theta));
    if (std::fread(&seconds, sizeof seconds, 1, pipe) != 1 ||
        std::fread(theta.data(), 1, size, pipe) != size) {
      seconds = none;
    }
    pclose(pipe);
  }
  std::filesystem::remove(file);
  return seconds;
}

/// Overlapping peaks, each absent from half of the mixtures. The error is the worst of a sample, on
/// the components that a fit keeps.
void unmixing_row(Index spectra, Index n, Index p) {
  test::Random random(1);
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(n, -1, static_cast<double>(p));
  MatrixXd x(n, p);
  for (Index j = 0; j < p; ++j) x.col(j) = (-(t - static_cast<double>(j)).square()).exp();
  const MatrixXd y = x * random.normal(p, spectra).cwiseMax(0) + 0.01 * random.normal(n, spectra);
  MatrixXd ours(p, spectra), theirs = MatrixXd::Ones(p, spectra);
  const double seconds = best_time([&] {
    const auto prepared = lsq::prepare(x, {.constraints = lsq::non_negative()});
    for (Index s = 0; s < spectra; ++s) ours.col(s) = prepared.fit(y.col(s)).coefficients();
  });
  const auto error = [&](const MatrixXd& theta) {
    double worst = 0;
    for (Index s = 0; s < spectra; s += spectra / 16) {
      std::vector<Index> kept;
      for (Index j = 0; j < p; ++j) {
        if (theta(j, s) > 0) kept.push_back(j);
      }
      if (kept.empty()) continue;
      const MatrixXd columns = x.transpose()(kept, Eigen::seqN(0, n)).transpose();
      worst = std::max(worst, error_of(columns, y.col(s), theta.col(s)(kept)));
    }
    return worst;
  };
  const double its_seconds = scipy_nnls(x, y, theirs);
  report("`prepare`, non-negative, " + std::to_string(spectra) + " spectra of " + shape(n, p),
         {seconds, error(ours)}, "SciPy `nnls`",
         {its_seconds, std::isnan(its_seconds) ? none : error(theirs)}, 5);
}

BENCH_CASE(table, 28, "prepare") {
  prepared_row(1000, 8);
  prepared_row(10'000, 50);
  prepared_row(100'000, 20);
  unmixing_row(10'000, 1000, 8);
}

/// mgcv's error is the distance of its coefficients from ours, relative to the largest.
BENCH_CASE(table, 29, "reml") {
  const Curve data(100'000);
  const auto basis = lsq::bspline(3, lsq::uniform_knots(3, 40, data.x));
  const lsq::Options options{.penalty = lsq::difference_penalty(basis.size(1)),
                             .choose_penalty = lsq::reml()};
  const auto fit = [&] { return lsq::ols(basis, data.x, data.y, options); };
  const RResult theirs =
      time_in_r("mgcv", "coef(gam(y ~ X - 1, paraPen = list(X = list(P)), method = \"REML\"))",
                {{"X", lsq::design_matrix(basis, data.x)}, {"y", data.y}, {"P", options.penalty}});
  const VectorXd theta = fit().coefficients();
  const double apart =
      theirs.values.size() == theta.size()
          ? (theirs.values - theta).cwiseAbs().maxCoeff() / theta.cwiseAbs().maxCoeff()
          : none;
  report("`reml()`, B-splines, " + shape(data.x.size(), theta.size()), {best_time(fit)},
         "R `mgcv::gam`", {theirs.seconds, apart}, 20);
}

BENCH_CASE(sweep, 124, "penalties") {
  for (const Index n : {100'000, 1'000'000}) {
    const Curve data(n);
    const auto basis = lsq::bspline(3, lsq::uniform_knots(3, 4000, data.x));
    const lsq::Options options{.penalty = lsq::difference_penalty(basis.size(1))};
    report("penalised B-splines, " + shape(n, basis.size(1)),
           {best_time([&] { return lsq::ols(basis, data.x, data.y, options); })},
           "itself without the penalty",
           {best_time([&] { return lsq::ols(basis, data.x, data.y); })}, 0.2);
  }
  const auto ridge = [](Index n) {
    const Regression data(n, 500);
    return best_time([&] { return lsq::ols(data.x, data.y, {.ridge = 1}); });
  };
  report("ridge, " + shape(100, 500), {ridge(100)}, "itself on " + shape(1000, 500), {ridge(1000)});
}

}  // namespace
}  // namespace bench
