// Fits columns of a CSV file, prints the result, and can draw it.
#include <getopt.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <lsq/lsq.hpp>
#include <lsq/robust.hpp>

#include "plot.hpp"
#include "reader.hpp"

namespace {

namespace fs = std::filesystem;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using std::string;

constexpr const char* help = R"(Usage: fit_csv FILE --x COLUMN --y COLUMN [OPTION]...

  fit_csv data.csv --x load --y strain                  a straight line, with its summary
  fit_csv data.csv --x load --y strain --degree 3 --plot fit.svg
  fit_csv data.csv --x time --y accel --local --plot fit.svg --out fitted.csv
  fit_csv - --x 1 --x 2 --y 3 < data.csv                two predictors, from standard input

A COLUMN is a name, in any letter case, or a number from 1. An --x may hold dates such as
2024-03-05 14:30, which count in days, or times of day, which count in seconds.

  --x COLUMN        a predictor; repeat it for several
  --y COLUMN        the response
  --weights COLUMN  a weight for each row, such as 1/variance
  --degree N        the degree of the polynomial (default 1; --local alone picks 1 or 2)
  --loss NAME       huber or tukey: a global fit that gives outliers less weight
  --local           a smooth curve by local regression with a Gaussian kernel
  --bandwidth K     the kernel's standard deviation, in the units of x: once, or once for
                    each --x (default: automatic). Implies --local
  --robust          give outliers less weight. Implies --local
  --plot FILE.svg   draw the points, the curve, its 95% band and the residuals
  --out FILE.csv    write each row with its fitted value, residual and band
  --decimal MARK    . or , where the file leaves its decimal mark in doubt
  --dates ORDER     dmy or mdy, where the file leaves a date such as 05/03/2024 in doubt
)";

struct Options {
  string file, y, weights, loss, plot, out;
  std::vector<string> x;
  std::vector<double> bandwidths;
  std::optional<lsq::Index> degree;
  bool local = false, robust = false;
  Conventions conventions;
};

void require(bool condition, const string& message) {
  if (!condition) throw std::runtime_error(message);
}

Options parse(int argc, char** argv) {
  const std::vector<option> known{{"x", 1, nullptr, 'x'},       {"y", 1, nullptr, 'y'},
                                  {"weights", 1, nullptr, 'w'}, {"degree", 1, nullptr, 'g'},
                                  {"local", 0, nullptr, 'l'},   {"bandwidth", 1, nullptr, 'k'},
                                  {"robust", 0, nullptr, 'r'},  {"plot", 1, nullptr, 'p'},
                                  {"out", 1, nullptr, 'o'},     {"help", 0, nullptr, 'h'},
                                  {"decimal", 1, nullptr, 'd'}, {"loss", 1, nullptr, 's'},
                                  {"dates", 1, nullptr, 't'},   {}};
  Options o;
  for (int key = 0, at = 0; (key = getopt_long(argc, argv, "h", known.data(), &at)) != -1;) {
    require(key != '?', "see fit_csv --help");
    if (key == 'h') {
      std::cout << help;
      std::exit(0);
    }
    const string value = optarg != nullptr ? optarg : "";
    const string flag = string("--") + known.begin()[at].name;
    require(optarg == nullptr || !(value.empty() || value.starts_with("--")),
            flag + " needs a value");
    const double number = value.find(',') == string::npos ? to_number(value).value_or(-1) : -1;
    const auto set_once = [&](string& field) {
      require(field.empty(), flag + " is given twice");
      field = value;
    };
    if (key == 'x') o.x.push_back(value);
    if (key == 'y') set_once(o.y);
    if (key == 'w') set_once(o.weights);
    if (key == 's') set_once(o.loss);
    if (key == 'p') set_once(o.plot);
    if (key == 'o') set_once(o.out);
    if (key == 'g') {
      require(number >= 0 && number < lsq::max_columns && number == std::floor(number),
              "--degree takes a whole number from 0 to 8191, not " + value);
      o.degree = std::lround(number);
    } else if (key == 'k') {
      require(number > 0, "--bandwidth takes a positive number, not " + value);
      o.bandwidths.push_back(number);
    } else if (key == 'd') {
      require(value == "." || value == ",", "--decimal takes . or , but not " + value);
      o.conventions.decimal = value[0];
    } else if (key == 't') {
      require(value == "dmy" || value == "mdy", "--dates takes dmy or mdy, not " + value);
      o.conventions.dates = value == "dmy" ? DateOrder::day_first : DateOrder::month_first;
    }
    o.robust = o.robust || key == 'r';
    o.local = o.local || key == 'l' || key == 'k' || key == 'r';
  }
  require(optind + 1 >= argc, "give one file, and --x before each predictor; see fit_csv --help");
  require(optind < argc && !o.x.empty() && !o.y.empty(),
          "give a file, --x and --y; see fit_csv --help");
  require(o.bandwidths.size() <= 1 || o.bandwidths.size() == o.x.size(),
          "give --bandwidth once, or once for each --x");
  require(o.loss.empty() || o.loss == "huber" || o.loss == "tukey",
          "--loss takes huber or tukey, not " + o.loss);
  require(o.loss.empty() || !o.local, "--loss is for a global fit; a local one takes --robust");
  o.file = argv[optind];
  return o;
}

Sheet load(const Options& o) try {
  std::ifstream file(o.file, std::ios::binary);
  if (o.file != "-" && !file) throw std::runtime_error(std::strerror(errno));
  require(!fs::is_directory(o.file), "is a folder");
  std::ostringstream text;
  text << (o.file == "-" ? std::cin.rdbuf() : file.rdbuf());
  std::vector<string> wanted = o.x;
  wanted.push_back(o.y);
  if (!o.weights.empty()) wanted.push_back(o.weights);
  Sheet sheet = read_sheet(text.view(), wanted, o.conventions);
  for (const Column& column : std::span(sheet.columns).subspan(o.x.size())) {
    require(!column.timeline, '"' + column.name + "\" holds dates or times, which only --x takes");
  }
  for (std::size_t i = 0; !o.weights.empty() && i < sheet.lines.size(); ++i) {
    if (sheet.columns.back().values[i] >= 0) continue;
    throw std::runtime_error("line " + std::to_string(sheet.lines[i]) + " has a negative weight");
  }
  return sheet;
} catch (const std::runtime_error& error) {
  throw std::runtime_error((o.file == "-" ? "standard input" : o.file) + ": " + error.what());
}

/// Output files. They take the place of existing ones only once all are written.
class Outputs {
 public:
  explicit Outputs(const Options& o) {
    std::error_code ignored;  // a pipe has no canonical path
    std::vector<fs::path> taken{fs::canonical(o.file == "-" ? "/dev/stdin" : o.file, ignored)};
    for (const string& name : {o.plot, o.out}) {
      if (name.empty()) continue;
      require(name != "-" && (!fs::exists(name) || fs::is_regular_file(name)),
              name + ": output goes to an ordinary file");
      require(std::count(taken.begin(), taken.end(), target(name)) == 0,
              name + ": the input, --plot and --out must be different files");
      taken.push_back(target(name));
    }
  }
  ~Outputs() {
    std::error_code ignored;
    for (const fs::path& path : written_) fs::remove(draft(path), ignored);
  }

  void write(const string& name, const string& text) {
    std::ofstream file(draft(written_.emplace_back(target(name))), std::ios::binary);
    if (file << text << std::flush) return;
    throw std::system_error(errno, std::generic_category(), "cannot write " + name);
  }
  void commit() {
    for (const fs::path& path : written_) fs::rename(draft(path), path);
  }

 private:
  static fs::path target(const string& name) { return fs::weakly_canonical(fs::absolute(name)); }
  static fs::path draft(fs::path path) { return path += '.' + std::to_string(getpid()); }

  std::vector<fs::path> written_;
};

/// A cell that a spreadsheet shows as text, and never runs as a formula.
string text_cell(const string& name) {
  std::ostringstream cell;
  cell << std::quoted(name.find_first_of("=+-@\t\r") == 0 ? '\'' + name : name, '"', '"');
  return cell.str();
}

string to_csv(const Sheet& sheet, const lsq::Band<VectorXd>& band, const VectorXd& residuals) {
  string csv = "line,";
  for (const Column& column : sheet.columns) csv += text_cell(column.name) + ',';
  csv += "fitted,residual,lower,upper\n";
  const auto put = [&](auto value) {
    std::array<char, 32> digits{};
    if (std::isfinite(value)) {
      csv.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    }
    csv += ',';
  };
  for (std::size_t i = 0; i < sheet.lines.size(); ++i) {
    put(sheet.lines[i]);
    for (const Column& column : sheet.columns) {
      if (column.timeline) {
        csv += text_cell(column.stamps[i]) + ',';
      } else {
        put(column.values[i]);
      }
    }
    for (const VectorXd* result : {&band.value, &residuals, &band.lower, &band.upper}) {
      put(result->data()[i]);
    }
    csv.back() = '\n';
  }
  return csv;
}

Numbers numbers(const Eigen::Ref<const VectorXd>& v) { return {v.data(), std::size_t(v.size())}; }

/// An axis of dates shows them as such, and needs no unit.
string label(const Column& column) {
  const string unit = !column.timeline ? column.unit : column.timeline->utc ? "UTC" : "";
  return unit.empty() ? column.name : column.name + " (" + unit + ')';
}

/// With one predictor, y against it. With several, y against the fitted values.
template <class Fit>
string draw(const Fit& fit, const string& title, const Sheet& sheet, const MatrixXd& x,
            const VectorXd& fitted, const VectorXd& residuals) {
  constexpr lsq::Index curve_points = 600;
  const bool single = x.cols() == 1;
  const Column& y = sheet.columns.begin()[x.cols()];
  const VectorXd along = single ? VectorXd(x) : fitted;
  const VectorXd grid = VectorXd::LinSpaced(curve_points, along.minCoeff(), along.maxCoeff());
  const auto band = single ? fit.confidence_band(grid) : lsq::Band<VectorXd>{grid, {}, {}};
  return to_svg({title, single ? label(sheet.columns[0]) : "fitted " + label(y), label(y),
                 numbers(along), y.values, numbers(residuals), numbers(grid), numbers(band.value),
                 numbers(band.lower), numbers(band.upper),
                 single ? sheet.columns[0].timeline : std::nullopt});
}

void run(const Options& o) {
  Outputs outputs(o);
  const Sheet sheet = load(o);
  for (const string& note : sheet.notes) std::cerr << "fit_csv: " << note << '\n';
  const lsq::Index n = std::ssize(sheet.lines), d = std::ssize(o.x);
  const auto column = [&](lsq::Index j) -> const Column& { return sheet.columns.begin()[j]; };
  MatrixXd x(n, d);
  std::vector<string> names;
  for (lsq::Index v = 0; v < d; ++v) {
    x.col(v) = VectorXd::Map(column(v).values.data(), n);
    names.push_back(column(v).name);
  }
  const VectorXd y = VectorXd::Map(column(d).values.data(), n);
  const VectorXd w = VectorXd::Map(sheet.columns.back().values.data(), o.weights.empty() ? 0 : n);
  const auto basis = lsq::polynomial(o.degree.value_or(1));

  std::ostringstream title, report;
  for (const Column& c : sheet.columns) {
    if (c.timeline) report << c.name << " is in " << c.unit << '\n';
  }
  const auto save = [&](const auto& fit, const auto& fitted_values) {
    if (o.plot.empty() && o.out.empty()) return;
    const VectorXd fitted = fitted_values(), residuals = y - fitted;
    if (!o.plot.empty()) outputs.write(o.plot, draw(fit, title.str(), sheet, x, fitted, residuals));
    if (!o.out.empty()) outputs.write(o.out, to_csv(sheet, fit.confidence_band(x), residuals));
  };
  if (o.local) {
    const auto kernel =
        lsq::gaussian(o.bandwidths.empty() ? lsq::automatic() : lsq::Bandwidth(o.bandwidths));
    const lsq::LocalOptions options{.robust_iterations = o.robust ? 3 : 0};
    const auto smooth = [&](const auto&... named) {
      return o.weights.empty() ? lsq::lwr(named..., x, y, kernel, options)
                               : lsq::lwr(named..., x, y, w, kernel, options);
    };
    const auto describe = [&](const auto& fit) {
      title << std::setprecision(4) << (o.robust ? "Robust local" : "Local") << " fit of degree "
            << fit.degree() << (o.bandwidths.empty() && d == 1 ? ", median" : ",") << " bandwidth ";
      for (lsq::Index v = 0; v < d; ++v) title << (v > 0 ? ", " : "") << fit.bandwidth().width(v);
      report << title.str() << (o.bandwidths.empty() ? " (automatic)" : "")
             << "\nObservations: " << fit.observations()
             << "\nEffective parameters: " << fit.effective_parameters()
             << "\nResidual standard error: " << fit.sigma()
             << "\nLeave-one-out mean squared error: " << fit.loo_cv() << '\n';
      save(fit, [&] { return fit.fitted(); });
    };
    o.degree ? describe(smooth(basis)) : describe(smooth());
  } else {
    lsq::Options options;
    if (!o.loss.empty()) options.loss = o.loss == "huber" ? lsq::huber() : lsq::tukey();
    const auto fit =
        o.weights.empty() ? lsq::ols(basis, x, y, options) : lsq::wls(basis, x, y, w, options);
    title << (o.loss.empty() ? "Least-squares" : "Robust") << " fit of degree " << basis.degree();
    if (!o.loss.empty()) {
      title << ", loss " << o.loss;
      report << title.str() << '\n';
    }
    report << fit.summary(names);
    save(fit, [&] { return fit.predict(x); });
  }
  require(bool(std::cout << report.str() << std::flush), "cannot write to standard output");
  outputs.commit();
}

}  // namespace

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);  // or std::cin reads a byte at a time
  run(parse(argc, argv));
} catch (const std::exception& error) {
  std::cerr << "fit_csv: " << error.what() << '\n';
  return 1;
}
