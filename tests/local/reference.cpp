// Local fits against values from R and from 500-digit arithmetic.
#include "lsq/loess.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

template <class Check>
void with_named_kernel(const Csv& rows, const Csv& data, const Check& check) {
  const double k = rows.number(0, "k");
  const auto basis = lsq::polynomial(static_cast<Index>(rows.number(0, "degree")));
  const bool is_gaussian = rows.text(0, "kernel") == "gaussian";
  check(is_gaussian ? lsq::lwr(basis, data.x(), data.y(), lsq::gaussian(k))
                    : lsq::lwr(basis, data.x(), data.y(), lsq::exponential(k)));
}

}  // namespace

TEST_CASE("curves match the formula in 500 digits, at small bandwidths too", "[fast-math]") {
  for (const std::string name : {"mcycle", "faithful"}) {
    const Csv data = reference("data/" + name);
    for (const auto& group :
         reference("expected/local_" + name).grouped({"kernel", "k", "degree"})) {
      INFO(name << ' ' << group.first);
      const Csv& rows = group.second;
      const VectorXd queries = rows.column("query");
      for_each_instruction_set([&] {
        with_named_kernel(rows, data, [&](const auto& fit) {
          CHECK(error(fit.predict(queries), rows.column("value"), 1) < 1e-10);
          CHECK(error(fit.derivative(queries), rows.column("slope"), 1) < 1e-10);
          VectorXd singly = queries;
          for (double& query : singly) query = fit.predict_at(query);
          CHECK(error(singly, rows.column("value"), 1) < 1e-10);
        });
      });
    }
  }
}

TEST_CASE("surfaces match the formula in 500 digits", "[fast-math]") {
  const Csv data = reference("data/topo");
  for (const auto& group : reference("expected/local_topo").grouped({"kernel", "k", "degree"})) {
    INFO(group.first);
    const Csv& rows = group.second;
    MatrixXd queries(rows.rows(), 2);
    queries << rows.column("query_x"), rows.column("query_y");
    for_each_instruction_set([&] {
      with_named_kernel(rows, data, [&](const auto& fit) {
        CHECK(error(fit.predict(queries), rows.column("value"), 1) < 1e-10);
        CHECK(error(fit.derivative(queries, 0), rows.column("slope_x"), 1) < 1e-10);
        CHECK(error(fit.derivative(queries, 1), rows.column("slope_y"), 1) < 1e-10);
      });
    });
  }
}

TEST_CASE("lowess gives R's numbers") {
  for (const auto& [key, rows] : reference("expected/lowess").grouped({"data", "f", "iter"})) {
    INFO(key);
    const Csv data = reference("data/" + rows.text(0, "data"));
    const VectorXd fitted =
        lsq::lowess(data.x(), data.y(),
                    {rows.number(0, "f"), static_cast<int>(rows.number(0, "iter"))})
            .fitted();
    VectorXd ordered = rows.column("row");
    for (double& row : ordered) row = fitted[static_cast<Index>(row)];
    CHECK(error(ordered, rows.column("fitted"), spread(data.y())) < 1e-6);
  }
}

TEST_CASE("loess gives R's numbers") {
  const Csv models = reference("expected/loess_summary");
  const auto all_rows = reference("expected/loess_rows").grouped({"model"});
  for (Index m = 0; m < models.rows(); ++m) {
    INFO(models.text(m, "model"));
    const Csv data = reference("data/" + models.text(m, "data"));
    const Csv& rows = all_rows.at(models.text(m, "model"));
    const bool robust = models.text(m, "family") == "symmetric";
    const auto fit = lsq::loess(data.x(), data.y(),
                                {.span = models.number(m, "span"),
                                 .degree = static_cast<int>(models.number(m, "degree")),
                                 .robust_iterations = robust ? 3 : 0,
                                 .normalize = models.number(m, "normalize") == 1});
    const double tolerance = robust ? 1e-6 : 1e-9;
    CHECK(error(fit.fitted(), rows.column("fitted"), 1) < tolerance);
    CHECK(error(fit.standard_errors(), rows.column("se_fit")) < tolerance);
    CHECK(error(fit.sigma(), models.number(m, "residual_scale")) < tolerance);
    CHECK(error(fit.robustness_weights(), rows.column("robustness_weight"), 1) < 1e-5);
    CHECK(error(fit.effective_parameters(), models.number(m, "trace_hat")) < 1e-9);
    CHECK(error(fit.degrees_of_freedom(), models.number(m, "one_delta")) < 1e-9);
  }
}

TEST_CASE("the selection scores match the formula in 500 digits", "[fast-math]") {
  const Csv rows = reference("expected/bandwidth_scores");
  for (Index i = 0; i < rows.rows(); ++i) {
    INFO(rows.text(i, "data") << ' ' << rows.text(i, "k"));
    const Csv data = reference("data/" + rows.text(i, "data"));
    const auto fit = lsq::lwr(data.x(), data.y(), lsq::gaussian(rows.number(i, "k")));
    CHECK(error(fit.effective_parameters(), rows.number(i, "trace_hat")) < 1e-10);
    CHECK(error((data.y() - fit.fitted()).squaredNorm(), rows.number(i, "rss")) < 1e-10);
    CHECK(error(fit.loo_cv(), rows.number(i, "loo_cv")) < 1e-10);
    CHECK(error(fit.gcv(), rows.number(i, "gcv")) < 1e-10);
    CHECK(error(fit.aicc(), rows.number(i, "aicc")) < 1e-10);
  }
}

TEST_CASE("cross-validation finds the minimum, in any units") {
  const Csv rows = reference("expected/bandwidth_cv_minimum");
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const double unit : {1.0, 1e-150, 3e7, 1e150}) {
      INFO(rows.text(i, "data") << ' ' << unit);
      const Csv data = reference("data/" + rows.text(i, "data"));
      const auto fit = lsq::lwr(MatrixXd(data.x() * unit), VectorXd(data.y() * unit),
                                lsq::gaussian(lsq::cross_validated()));
      CHECK(error(fit.bandwidth() / unit, rows.number(i, "k")) < 1e-6);
      CHECK(error(fit.loo_cv() / unit / unit, rows.number(i, "loo_cv")) < 1e-12);
    }
  }
}
