// Saved fits and accumulators: the same bits afterwards, the files of each format, and refusals.
#include "lsq/lsq.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

std::string saved(const auto& object) {
  std::ostringstream stream;
  lsq::save(stream, object);
  return stream.str();
}

template <class Scalar = double, int Responses = 1>
auto loaded(const std::string& text, const auto& basis) {
  std::istringstream stream(text);
  return lsq::load<Scalar, Responses>(stream, basis);
}

auto resumed(const std::string& text, const auto& basis, const lsq::Options& options = {}) {
  std::istringstream stream(text);
  return lsq::load_accumulator(stream, basis, options);
}

std::string stored_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(LSQ_TEST_REFERENCE "/stored/" + name + ".lsq").rdbuf();
  return text.str();
}

/// Lists every field of a state, so that one which the format lacks shows as a difference.
struct FieldList {
  std::vector<std::string> fields;

  void operator()(auto&... each) { (add(each), ...); }

  template <class Field>
  void add(Field& x) {
    if constexpr (std::is_arithmetic_v<Field>) {
      fields.push_back(lsq::detail::exact_text(static_cast<long double>(x)));
    } else if constexpr (requires { x.for_each_field(*this); }) {
      x.for_each_field(*this);
    } else if constexpr (requires { x.begin(); }) {
      fields.emplace_back("list");
      for (auto& item : x) add(item);
    } else if constexpr (requires { x.chebyshev; }) {
      (*this)(x.centre, x.scale, x.chebyshev);
    } else if constexpr (requires { x.explained; }) {
      (*this)(x.residual, x.explained, x.total);
    } else if constexpr (requires { x.from; }) {
      (*this)(x.to, x.from, x.factor);
    } else if constexpr (requires { x.loss; }) {
      const int kind = static_cast<int>(x.loss.kind);
      (*this)(kind, x.loss.tuning, x.scale, x.rounding, x.deviation, x.rss);
    } else if constexpr (requires { x.faded; }) {
      const std::array<bool, 7> flags{x.has_intercept, x.known_variance, x.skip_missing,
                                      x.penalised,     x.faded,          x.constrained,
                                      x.excludes_null};
      add(flags);
    } else {  // the structure comes from the basis
      static_assert(
          requires { x.pinned; } || requires { x.power; });
    }
  }
};

std::vector<std::string> fields_of(const auto& fit) {
  auto state = lsq::detail::state_of(lsq::detail::FitAccess::erased(fit));
  FieldList list;
  list(state);
  return list.fields;
}

template <class B, class Scalar, int Responses, int Predictors>
bool survives(const lsq::Fit<B, Scalar, Responses, Predictors>& fit) {
  return fields_of(loaded<Scalar, Responses>(saved(fit), fit.basis())) == fields_of(fit);
}

/// The words of a text with a checksum that suits them, as a faulty writer would leave them.
std::string resealed(const std::string& text) {
  std::istringstream words(text);
  lsq::detail::Checksum checksum;
  for (std::string word; word != "end" && words >> word;) checksum.add(word);
  return text.substr(0, text.rfind("end ") + 4) + checksum.text() + '\n';
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

struct NoisyCurve {
  Random random{14};
  VectorXd x = VectorXd::LinSpaced(60, 0, 1), w = 1 + random.uniform(60).array();
  VectorXd y = (3 * x).array().sin() + 0.1 * random.normal(60).array();
  lsq::BSpline<> spline = lsq::bspline(3, lsq::uniform_knots(3, 6, 0, 1));
  MatrixXd penalty = lsq::difference_penalty(9);
};

}  // namespace

TEST_CASE("Numbers are saved as exact text") {
  using lsq::detail::exact_number, lsq::detail::exact_text;
  CHECK(exact_text(0.1) == "0x1.999999999999ap-4");  // as printf's %a
  CHECK(exact_text(-3.0) == "-3");
  CHECK(exact_text(0x1p40) == "0x1p+40");
  for (const char* text :
       {"0x1p+1024", "0x1.00000000000008p+0", "0x1.8p-1074", "0x1p", "1.5", "-"}) {
    CHECK(!exact_number<double>(text));
  }
  std::mt19937_64 bits(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto x = std::bit_cast<double>(bits());
    CHECK(error(exact_number<double>(exact_text(x)).value(), x) == 0);
  }
  CHECK(exact_number<long double>(exact_text(1 / 3.0L)) == 1 / 3.0L);
}

TEST_CASE("Every kind of fit is loaded as it was saved") {
  const NoisyCurve data;
  const auto& [random, x, w, y, spline, penalty] = data;
  const auto cubic = lsq::polynomial(3);
  const VectorXd epoch = 1.7e9 + 1000 * x.array(), coarse = (2 * x).array().round();
  for (const lsq::Options& options :
       std::vector<lsq::Options>{{},
                                 {.ridge = 0.1},
                                 {.known_variance = true, .skip_missing = true},
                                 {.loss = lsq::huber()},
                                 {.loss = lsq::tukey()},
                                 {.constraints = lsq::through(0.0, 0.5)},
                                 {.ridge = 0.1, .constraints = lsq::non_negative()}}) {
    CHECK(survives(lsq::wls(cubic, x, y, w, options)));
    CHECK(survives(lsq::wls(cubic, coarse, y, w, options)));  // aliased
    CHECK(survives(lsq::wls(spline, x, y, w, options)));
    CHECK(survives(lsq::wls(spline, VectorXd(x / 2), y, w, options)));  // with empty splines
  }
  CHECK(survives(lsq::ols(spline, x, y, {.penalty = penalty, .choose_penalty = lsq::reml()})));
  CHECK(survives(lsq::ols(spline, x, y, {.penalty = penalty, .constraints = lsq::increasing()})));
  const auto wide = lsq::bspline(1, lsq::uniform_knots(1, 520, 0, 1));  // it keeps a band, not H
  CHECK(survives(lsq::ols(wide, x, y, {.ridge = 0.1})));
  CHECK(survives(lsq::ols(cubic, x.cast<float>().eval(), y.cast<float>().eval())));
  MatrixXd both(60, 2);
  both << y, -y;
  CHECK(survives(lsq::ols(cubic, x, both)));
  CHECK(survives(lsq::ols(cubic, x, both, {.constraints = lsq::non_negative()})));
  CHECK(fails_with("2 responses",
                   [&] { return loaded(saved(lsq::ols(cubic, data.x, both)), cubic); }));

  const auto fit = lsq::ols(cubic, epoch, y);
  CHECK(survives(fit.with_covariance(lsq::robust_covariance(fit, epoch, y))));
  CHECK(survives(fit.with_covariance(MatrixXd(fit.covariance()))));
  const auto again = loaded(saved(fit), cubic);
  CHECK(again.predict_at(epoch[7]) == fit.predict_at(epoch[7]));
  CHECK(again.prediction_band(epoch).upper == fit.prediction_band(epoch).upper);
  CHECK(again.summary() == fit.summary());
}

TEST_CASE("An accumulator that is saved after every step goes on with the same bits") {
  const NoisyCurve data;
  const auto run = [&](const lsq::AnyBasis& basis, const lsq::Options& options, int fading) {
    lsq::Accumulator kept(basis, 1, options);
    std::string text = saved(kept);
    const lsq::Options code{.constraints = options.constraints,
                            .choose_penalty = options.choose_penalty};
    for (Index step = 0; step < 70; ++step) {
      const Index i = step * 7 % 60;
      auto stored = resumed(text, basis, code);
      for (auto* each : {&kept, &stored}) {
        if (fading == 1 && step > 4) each->forget(0.99);
        if (fading == 2 && step % 9 == 8) each->track(data.x[i], data.y[i], 0.98);
        if (step == 50) each->add(data.x, data.y);
        each->add_one(data.x[i], data.y[i], step < 45 ? 1 : data.w[i]);
      }
      text = saved(stored);
    }
    CHECK(text == saved(kept));
    CHECK(fields_of(resumed(text, basis, code).solve()) == fields_of(kept.solve()));
    CHECK(survives(kept.solve()));
  };
  for (int fading = 0; fading < 3; ++fading) {
    run(lsq::polynomial(2), {}, fading);
    run(lsq::fourier(1, 2), {.ridge = 0.5, .known_variance = true, .skip_missing = true}, fading);
    run(data.spline, {.penalty = data.penalty, .constraints = lsq::increasing()}, fading);
  }
  run(data.spline, {.penalty = data.penalty, .choose_penalty = lsq::reml()}, 0);
}

TEST_CASE("A saved accumulator loses no option in silence") {
  const lsq::AnyBasis line = lsq::polynomial(1);
  const std::string text =
      saved(lsq::Accumulator(line, 1, {.ridge = 2, .constraints = lsq::through(0.0, 1.0)}));
  const auto refuses = [&](const char* words, const lsq::Options& options) {
    return fails_with(words, [&] { return resumed(text, line, options); });
  };
  CHECK(refuses("constraints", {}));
  CHECK(refuses("constraints", {.constraints = lsq::through(0.0, 2.0)}));
  CHECK(refuses("ridge", {.ridge = 3, .constraints = lsq::through(0.0, 1.0)}));
  CHECK(refuses("reml", {.constraints = lsq::through(0.0, 1.0), .choose_penalty = lsq::reml()}));
  CHECK(fails_with("load_accumulator", [&] { return loaded(text, line); }));
}

TEST_CASE("A fit is not loaded with another basis") {
  const NoisyCurve data;
  const auto text_of = [&](const lsq::AnyBasis& basis) {
    return saved(lsq::ols(basis, data.x, data.y));
  };
  const auto refused = [&](const char* words, const lsq::AnyBasis& basis,
                           const lsq::AnyBasis& other) {
    return survives(lsq::ols(basis, data.x, data.y)) &&
           fails_with(words, [&] { return loaded(text_of(basis), other); });
  };
  VectorXd knots = lsq::uniform_knots(3, 6, 0, 1);
  knots[6] += 1e-9;
  CHECK(refused("knots", data.spline, lsq::bspline(3, knots)));
  CHECK(refused("periods", lsq::fourier(2, 365), lsq::fourier(2, 365.25)));
  CHECK(refused("intervals", lsq::chebyshev(2, 0, 1), lsq::chebyshev(2, 0, 2)));
  CHECK(refused("3 columns", lsq::polynomial(2), lsq::polynomial(3)));
  CHECK(refused("another kind", lsq::polynomial(2), lsq::fourier(1, 1)));

  const auto own = [](double rate, double rounding) {
    return lsq::functions([=](double t) { return rounding * std::sin(rate * t); },
                          [](double t) { return std::sqrt(t); });
  };
  CHECK(refused("other values", own(3, 1), own(3.001, 1)));
  CHECK(loaded(text_of(own(3, 1)), lsq::AnyBasis(own(3 + 4e-16, 1 + 4e-16))).rank() == 3);

  const VectorXd group = (2 * data.x).array().round();
  const auto mixed = [&](double level, double rate) {
    return lsq::factor({0, 1, 2, level}) + own(rate, 1);
  };
  const std::string text = saved(lsq::ols(mixed(3, 1), group, data.y));
  CHECK(saved(loaded(text, mixed(3, 1))) == text);
  CHECK(loaded(text, lsq::AnyBasis(mixed(3, 1))).rank() == 3);
  CHECK(fails_with("levels", [&] { return loaded(text, mixed(4, 1)); }));
  CHECK(fails_with("other values", [&] { return loaded(text, mixed(3, 2)); }));
}

// The rows of these files are in tests/reference/README.md. For x = 0 … 3 and y = 1, 3, 2, 6:
// Sxx = 5, Sxy = 7 and Syy = 14, so the line is 0.9 + 1.4x and rss = 14 − 49/5.
TEST_CASE("The files of format 1 are loaded") {
  const auto line = lsq::polynomial(1);
  const auto fit = loaded(stored_file("1_line"), line);
  CHECK(error(fit.coefficients(), vec({0.9, 1.4})) < 1e-15);
  CHECK(error(fit.predict_at(10.0), 14.9) < 1e-15);
  CHECK(error(fit.rss(), 4.2) < 1e-14);
  CHECK(error(fit.standard_errors(), vec({1.47, 0.42}).cwiseSqrt()) < 1e-14);
  CHECK(error(loaded<float>(stored_file("1_float"), line).predict_at(10.0F), 14.9) < 1e-6);
  if constexpr (std::numeric_limits<long double>::digits >= 64) {  // as x86-64 has written it
    const auto wide = loaded<long double>(stored_file("1_long_double"), line);
    CHECK(std::abs(wide.coefficients()[1] - 1.4L) < 1e-18L);
  }

  // The slope is Sxy/(Sxx + 2) with a ridge of 2, and Σxy/Σx² through the origin.
  const auto ridge = loaded(stored_file("1_ridge"), line);
  CHECK(error(ridge.coefficients(), vec({1.5, 1})) < 1e-15);
  CHECK(error(ridge.effective_parameters(), 1 + 5. / 7) < 1e-14);
  const auto origin = loaded(stored_file("1_constrained"), line);
  CHECK(error(origin.predict_at(14.0), 25.0) < 1e-15);
  CHECK(error(origin.standard_errors()[1], std::sqrt((50 - 625. / 14) / 3 / 14)) < 1e-14);
  CHECK(error(loaded(stored_file("1_huber"), line).coefficients(), vec({0.9, 1.4})) < 1e-12);
  CHECK(error(loaded(stored_file("1_covariance"), line).standard_errors(), vec({2, 3})) == 0);
  const auto hats = loaded(stored_file("1_spline"), lsq::bspline(1, {0, 0, 1, 2, 3, 3}));
  CHECK(error(hats.predict_at(2.5), 4.0) < 1e-15);

  auto sums = resumed(stored_file("1_accumulator"), lsq::AnyBasis(line));
  sums.add_one(3.0, 6.0);
  CHECK(error(sums.solve().coefficients(), vec({0.9, 1.4})) < 1e-15);
  // With weights ¼, ¼, ½, 1: Σw = 2, Σwx = 4.25, Σwx² = 11.25, Σwy = 8 and Σwxy = 20.75.
  const auto faded = resumed(stored_file("1_faded"), lsq::AnyBasis(line)).solve();
  CHECK(error(faded.coefficients(), vec({29. / 71, 120. / 71})) < 1e-14);
}

TEST_CASE("Saved objects follow one another, with any line ends and under any locale") {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\1"; }
  };
  const auto line = lsq::polynomial(1);
  const std::string first = stored_file("1_line"), second = stored_file("1_ridge");
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : first + second) windows += c == '\n' ? "\r\n" : std::string(1, c);
  std::stringstream in(windows + "rest"), out;
  for (auto* stream : {&in, &out}) stream->imbue(std::locale(std::locale::classic(), new Commas));
  lsq::save(out, lsq::load(in, line));
  lsq::save(out, lsq::load(in, line));
  CHECK(out.str() == saved(loaded(first, line)) + saved(loaded(second, line)));
  CHECK(in.get() == 'r');

  std::ifstream missing(LSQ_TEST_REFERENCE "/stored/missing.lsq");
  std::ofstream closed;
  CHECK(fails_with("not open", [&] { return lsq::load(missing, line); }));
  CHECK(fails_with("could not write", [&] { lsq::save(closed, loaded(first, line)); }));
}

TEST_CASE("A damaged file is refused with the cause") {
  const lsq::AnyBasis line = lsq::polynomial(1);
  const std::string text = stored_file("1_line");
  const auto refused = [&](const char* words, const std::string& bad) {
    return fails_with(words, [&] { return loaded(bad, line); });
  };
  CHECK(refused("nothing to load", ""));
  CHECK(refused("does not hold", "x,y\n1,2\n"));
  CHECK(refused("newer", replaced(text, "lsq 1", "lsq 2")));
  CHECK(refused("altered", replaced(text, "observations 4", "observations 5")));
  CHECK(refused("load<float>", stored_file("1_float")));
  CHECK(refused("predictors", resealed(replaced(text, "predictors 1", "predictors 2000000000"))));
  CHECK(refused("step_targets",
                resealed(replaced(stored_file("1_ridge"), "step_targets 0", "step_targets 2"))));
  CHECK(refused("record novel", resealed(replaced(text, "skipped", "novel 1 skipped"))));
  for (std::size_t size = 3; size + 1 < text.size(); ++size) {
    CHECK(refused("cut short", text.substr(0, size)));
  }

  // Damage must be refused. With a checksum that suits it, it must at least do no harm.
  std::mt19937 random(14);
  for (const std::string name :
       {"1_ridge", "1_constrained", "1_huber", "1_covariance", "1_accumulator", "1_faded"}) {
    const std::string good = stored_file(name);
    const auto use = [&](const std::string& bad) {
      const bool is_fit = good.starts_with("lsq 1 fit");
      return (is_fit ? loaded(bad, line) : resumed(bad, line).solve()).summary();
    };
    for (int trial = 0; trial < 300; ++trial) {
      std::string bad = good;
      const std::size_t at = random() % (good.size() - 1);
      const char c = trial % 2 == 0 ? static_cast<char>(random()) : "0123456789-"[random() % 11];
      if (c == bad[at] || std::string_view(" \t\r\n").find(c) != std::string_view::npos) continue;
      bad[at] = c;
      CHECK(fails_with("lsq: ", [&] { return use(bad); }));
      CHECK_NOTHROW(fails_with("", [&] { return use(resealed(bad)); }));
    }
  }
}
