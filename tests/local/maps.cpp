// Fits on a globe, local R² and the errors of all coefficients, against the plain formulas.
#include <numbers>

#include "lsq/basis.hpp"
#include "lsq/lwr.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

/// In km, from each row of x to row q of the queries.
VectorXd haversine_km(const MatrixXd& x, const MatrixXd& queries, Index q) {
  constexpr long double radian = std::numbers::pi_v<long double> / 180;
  VectorXd distances(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    const long double east = std::sin((x(i, 0) * radian - queries(q, 0) * radian) / 2),
                      north = std::sin((x(i, 1) * radian - queries(q, 1) * radian) / 2);
    const long double h =
        north * north + std::cos(x(i, 1) * radian) * std::cos(queries(q, 1) * radian) * east * east;
    distances[i] = static_cast<double>(2 * 6371 * std::asin(std::sqrt(std::min(h, 1.0L))));
  }
  return distances;
}

/// The weighted line of y on z at z0.
double weighted_line(const VectorXd& z, const VectorXd& y, const VectorXd& w, double z0) {
  const double z_mean = w.dot(z) / w.sum(), y_mean = w.dot(y) / w.sum();
  double zy = 0, zz = 0;
  for (Index i = 0; i < z.size(); ++i) {
    zy += w[i] * (z[i] - z_mean) * (y[i] - y_mean);
    zz += w[i] * (z[i] - z_mean) * (z[i] - z_mean);
  }
  return y_mean + zy / zz * (z0 - z_mean);
}

double r_squared_under(const VectorXd& w, const VectorXd& y, const VectorXd& fitted) {
  const double mean = w.dot(y) / w.sum();
  double rss = 0, tss = 0;
  for (Index i = 0; i < y.size(); ++i) {
    rss += w[i] * std::pow(y[i] - fitted[i], 2);
    tss += w[i] * std::pow(y[i] - mean, 2);
  }
  return 1 - rss / tss;
}

struct Region {
  double west, wide, south, high, km;
};

/// Longitude within ±180, latitude, and a covariate.
MatrixXd places_in(const Region& region, Index n, Random& random) {
  MatrixXd x = random.uniform(n, 3);
  for (Index i = 0; i < n; ++i) {
    x(i, 0) = std::remainder(region.west + region.wide * x(i, 0), 360);
    x(i, 1) = region.south + region.high * x(i, 1);
  }
  return x;
}

lsq::LocalOptions on_globe() { return {.distance_columns = {0, 1}, .metric = lsq::great_circle()}; }

}  // namespace

TEST_CASE("great circles match the haversine formula, at the date line and the poles too") {
  Random random(5);
  for (const Region region :
       {Region{175, 10, -20, 10, 400}, Region{0, 360, 87, 3, 250}, Region{0, 360, -90, 180, 9000},
        Region{179.99, 0.02, 60, 0.01, 0.5}}) {
    MatrixXd x = places_in(region, 150, random);
    if (region.high == 180) x.topLeftCorner(4, 2) << 10, 90, -70, -90, 30, 20, -150, -20;
    const VectorXd y = random.normal(150) + x.col(2);
    const MatrixXd queries = places_in(region, 20, random);
    const auto check = [&](const auto& kernel, Index neighbours, double (*weight)(double, double)) {
      INFO(region.km << " km, " << neighbours << " neighbours");
      const auto weights = [&](const MatrixXd& at, Index q) {
        VectorXd w = haversine_km(x, at, q), order = w;
        std::sort(order.begin(), order.end());
        const double k = neighbours > 0 ? order[neighbours - 1] : kernel.bandwidth.width();
        for (double& entry : w) entry = weight(entry, k);
        return w;
      };
      const auto curve = [&](const MatrixXd& at) {
        VectorXd values(at.rows());
        for (Index q = 0; q < at.rows(); ++q) {
          values[q] = weighted_line(x.col(2), y, weights(at, q), at(q, 2));
        }
        return values;
      };
      const auto fit = lsq::lwr(lsq::on_columns({2}, lsq::linear()), x, y, kernel, on_globe());
      const VectorXd fitted = curve(x);
      CHECK(error(fit.predict(queries), curve(queries), 1) < 1e-10);
      CHECK(error(fit.fitted(), fitted, 1) < 1e-10);
      VectorXd r_squared(x.rows());
      for (Index i = 0; i < x.rows(); ++i) r_squared[i] = r_squared_under(weights(x, i), y, fitted);
      CHECK(error(fit.local_r_squared(), r_squared, 1) < 1e-10);
    };
    const auto gaussian = [](double d, double k) { return std::exp(-d * d / (2 * k * k)); };
    const auto exponential = [](double d, double k) { return std::exp(-d / (2 * k * k)); };
    const auto bisquare = [](double d, double k) {
      return std::pow(std::max(0.0, 1 - d * d / (k * k)), 2);
    };
    const auto cauchy = [](double d, double k) { return 1 / (1 + d * d / (k * k)); };
    check(lsq::gaussian(region.km), 0, gaussian);
    check(lsq::gaussian(lsq::neighbours(8)), 8, gaussian);
    check(lsq::exponential(std::sqrt(region.km / 4)), 0, exponential);
    check(lsq::bisquare(region.km), 0, bisquare);
    check(lsq::bisquare(lsq::neighbours(30)), 30, bisquare);
    check(lsq::bisquare(lsq::neighbours(150)), 150, bisquare);
    check(lsq::kernel([](double u) { return 1 / (1 + u * u); }, region.km), 0, cauchy);
  }
}

TEST_CASE("a place far from all rows is weighed by its arcs") {
  MatrixXd x(2, 2), query(1, 2);
  x << 100, 0, 100.0001, 0;
  query << 0, 0;
  const VectorXd d = haversine_km(x, query, 0);
  const double ratio = std::exp(-(d[1] - d[0]) * (d[1] + d[0]) / 200);  // each weight underflows
  const auto fit = lsq::lwr(lsq::polynomial(0), x, vec({0, 1}), lsq::gaussian(10), on_globe());
  CHECK(error(fit.predict(query)[0], ratio / (1 + ratio)) < 1e-8);
}

TEST_CASE("Georgia's counties by great circles") {
  const Csv data = reference("data/georgia");
  const MatrixXd x = data.x();
  const auto fit = lsq::lwr(lsq::on_columns({4, 5, 6}, lsq::linear()), x, data.y(),
                            lsq::bisquare(lsq::neighbours(90)),
                            {.distance_columns = {2, 3}, .metric = lsq::great_circle()});
  const VectorXd first = fit.coefficients(x).row(0);
  CHECK(error(first, vec({18.312226, -0.088266, -0.212145, 0.067790}), 1) < 1e-6);  // mgwr's
  const MatrixXd errors = fit.coefficient_errors(x);
  for (const Index i : {0, 77, 158}) {
    CHECK(error(errors.row(i).transpose(), fit.standard_errors_at(x.row(i))) < 1e-9);
  }
}

TEST_CASE("searches, bands and the default plane do not notice the date line") {
  Random random(6);
  const MatrixXd here = places_in({-5, 10, 40, 10, 0}, 120, random).leftCols(2);
  MatrixXd there = here;
  VectorXd y = 0.1 * random.normal(120);
  for (Index i = 0; i < y.size(); ++i) {
    there(i, 0) = std::remainder(here(i, 0) + 180, 360);
    y[i] += std::sin(here(i, 0)) + std::cos(here(i, 1));
  }
  for (const lsq::Bandwidth& k :
       {lsq::cross_validated(), lsq::cross_validated({.neighbours = true}), lsq::automatic()}) {
    const auto fit = [&](const MatrixXd& x, const lsq::Bandwidth& width) {
      return lsq::lwr(x, y, lsq::gaussian(width), {.metric = lsq::great_circle()});
    };
    const auto plain = fit(here, k);
    const double km = plain.width_at({0.0, 45.0});
    CHECK((km > 10 && km < 300));  // the waves are 500 to 700 km long
    const auto crossing = fit(there, plain.bandwidth());
    CHECK(error(crossing.predict(there), plain.fitted(), 1) < 1e-9);
    CHECK(error(crossing.confidence_band(there).upper, plain.confidence_band(here).upper, 1) <
          1e-8);
  }
}

TEST_CASE("a map takes outliers, skipped rows, several responses and one place many times") {
  Random random(9);
  MatrixXd x = places_in({178, 4, 10, 4, 0}, 200, random);
  x.topLeftCorner(6, 2) << 180, 12, -180, 12, 540, 12, 180, 12, -180, 12, 180, 12;
  MatrixXd y = 0.01 * random.normal(200, 2);
  y.col(0) += x.col(2);
  y.col(1) -= x.col(2);
  y(50, 0) = 1000;
  y(60, 1) = std::nan("");
  lsq::LocalOptions options = on_globe();
  options.robust_iterations = 3;
  options.skip_missing = true;
  const auto fit = lsq::lwr(lsq::polynomial(1), x, y, lsq::tricube(lsq::neighbours(80)), options);
  CHECK(fit.robustness_weights()(50, 0) == 0);
  CHECK(error(fit.fitted().col(0), x.col(2), 1) < 0.05);
  CHECK(error(fit.derivative(x, 2).col(1), VectorXd::Constant(200, -1)) < 0.1);
  const MatrixXd r_squared = fit.local_r_squared();
  CHECK(r_squared.topRows(60).minCoeff() > 0.99);
  CHECK(std::isnan(r_squared(60, 0)));

  const auto ties =
      lsq::lwr(lsq::polynomial(0), x, y, lsq::tricube(lsq::neighbours(6)),
               {.skip_missing = true, .distance_columns = {0, 1}, .metric = lsq::great_circle()});
  CHECK(ties.width_at(x.row(0)) == 0);
  CHECK(error(ties.fitted()(1, 0), y.col(0).head(6).mean()) < 1e-10);
}

TEST_CASE("what is no map is refused") {
  Random random(7);
  MatrixXd x = places_in({0, 360, -60, 120, 0}, 30, random);
  const VectorXd y = random.normal(30);
  const auto mean = [&](const lsq::Bandwidth& k, const lsq::LocalOptions& options) {
    return lsq::lwr(lsq::polynomial(0), x, y, lsq::gaussian(k), options);
  };
  CHECK(fails_with("sees 3 columns", [&] { return mean(500, {.metric = lsq::great_circle()}); }));
  CHECK(fails_with("one width", [&] { return mean({500, 300}, on_globe()); }));
  CHECK(fails_with("latitude", [&] {
    return mean(500, on_globe()).predict_at({0.0, -91.0, 0.0});
  }));
  CHECK(std::isnan(mean(500, on_globe()).predict_at({std::nan(""), 0.0, 0.0})));
  CHECK(fails_with("180 degrees", [&] { return lsq::lwr(x, y, lsq::gaussian(500), on_globe()); }));
  CHECK(fails_with("radius", [&] { return lsq::great_circle(0); }));
  x(4, 1) = 90.5;
  CHECK(fails_with("latitude in row 4", [&] { return mean(500, on_globe()); }));
}

TEST_CASE("local R-squared on a line, with ties, weights and a level stretch") {
  Random random(8);
  VectorXd x(60), y = random.normal(60), w = random.uniform(60);
  for (Index i = 0; i < 60; ++i) x[i] = static_cast<double>(i % 30);
  for (Index i = 0; i < 60; ++i) y[i] = x[i] < 8 ? 5 : y[i];
  w[20] = 0;
  const auto fit = lsq::lwr(lsq::polynomial(1), x, y, w, lsq::epanechnikov(3.5));
  const VectorXd found = fit.local_r_squared(), fitted = fit.fitted();
  for (Index i = 0; i < 60; ++i) {
    VectorXd weights = w;
    for (Index j = 0; j < 60; ++j) {
      weights[j] *= std::max(0.0, 1 - std::pow((x[j] - x[i]) / 3.5, 2));
    }
    const double want = x[i] < 5 || i == 20 ? std::nan("") : r_squared_under(weights, y, fitted);
    CHECK(error(found[i], want, 1) < 1e-10);
  }
}
