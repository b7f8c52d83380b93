// Judges lwr(x, y) against mgcv's gam, on the sets that default_curve_sets.R writes.
//   default_curve FOLDER    prints the measures, and writes the real sets' curves to
//   FOLDER/curves.txt
#include <cstdio>
#include <fstream>
#include <iterator>
#include <lsq/lwr.hpp>
#include <map>
#include <sstream>

namespace {

using Eigen::ArrayXd;

/// As default_curve_sets.R describes it.
struct DataSet {
  std::string name;
  double error_at_data = 0, error_over_range = 0, coverage = 0, band_width = 0;  // of gam
  ArrayXd x, y, queries, curve;
};

std::vector<DataSet> read_sets(const std::string& path) {
  std::ifstream file(path);
  std::vector<DataSet> sets;
  for (std::string line; std::getline(file, line);) {
    DataSet& set = sets.emplace_back();
    std::istringstream(line) >> set.name >> set.error_at_data >> set.error_over_range >>
        set.coverage >> set.band_width;
    for (ArrayXd* numbers : {&set.x, &set.y, &set.queries, &set.curve}) {
      std::getline(file, line);
      std::istringstream words(line);
      const std::vector<double> read{std::istream_iterator<double>(words), {}};
      *numbers = Eigen::Map<const ArrayXd>(read.data(), std::ssize(read));
    }
  }
  return sets;
}

struct Sample {
  std::vector<double> values;

  void add(double value) { values.push_back(value); }
  [[nodiscard]] auto array() const {
    return Eigen::Map<const ArrayXd>(values.data(), std::ssize(values));
  }
  [[nodiscard]] double mean() const { return values.empty() ? std::nan("") : array().mean(); }
  [[nodiscard]] double geometric_mean() const { return std::exp(array().log().mean()); }
  [[nodiscard]] double percentile(std::size_t percent) const {
    std::vector<double> sorted = values;
    std::sort(sorted.begin(), sorted.end());
    return sorted[sorted.size() * percent / 100];
  }
};

/// Errors and widths are over gam's.
struct Measures {
  Sample at_data, over_range, coverage, correlated_coverage, band_width;
};

bool is_for_tuning(const std::string& name) {
  const auto curves = {"line/", "sine/", "logistic/", "decay/", "kink/"};
  return std::any_of(curves.begin(), curves.end(),
                     [&](const char* curve) { return name.starts_with(curve); });
}

void judge_simulated(const std::vector<DataSet>& sets) {
  constexpr lsq::Index half = 60;  // queries at the data, and then over the range
  std::map<std::string, Measures> groups;
  for (const DataSet& set : sets) {
    const auto [value, lower, upper] = lsq::lwr(set.x, set.y).confidence_band(set.queries);
    const ArrayXd miss = (value.array() - set.curve).abs(), width = (upper - lower).head(half);
    const bool correlated = set.name.find("/correlated/") != std::string::npos;
    for (const char* group : {is_for_tuning(set.name) ? "tuning curves" : "other curves", "all"}) {
      Measures& measures = groups[group];
      measures.at_data.add(miss.head(half).square().mean() / set.error_at_data);
      measures.over_range.add(miss.tail(half).square().mean() / set.error_over_range);
      (correlated ? measures.correlated_coverage : measures.coverage)
          .add((miss.head(half) <= width / 2).cast<double>().mean());
      measures.band_width.add(width.mean() / set.band_width);
    }
  }
  std::puts(
      "| Sets | Error at the data | Over the range | Its 95th percentile | Coverage | With "
      "correlated noise | Band width |\n|---|--:|--:|--:|--:|--:|--:|");
  for (const auto& [group, measures] : groups) {
    std::printf("| %s | %.2f | %.2f | %.1f | %.3f | %.3f | %.2f |\n", group.c_str(),
                measures.at_data.geometric_mean(), measures.over_range.geometric_mean(),
                measures.over_range.percentile(95), measures.coverage.mean(),
                measures.correlated_coverage.mean(), measures.band_width.percentile(50));
  }
}

/// A band counts as useless if it is anywhere not finite, or on average wider than the range of y.
void judge_real(const std::vector<DataSet>& sets, std::ofstream curves) {
  constexpr lsq::Index drawn = 1000;
  std::string wild, useless;
  for (const DataSet& set : sets) {
    const auto fit = lsq::lwr(set.x, set.y);
    const ArrayXd grid = ArrayXd::LinSpaced(drawn, set.x.minCoeff(), set.x.maxCoeff());
    const auto [value, lower, upper] = fit.confidence_band(grid);
    const double low = set.y.minCoeff(), high = set.y.maxCoeff(), range = high - low;
    if (value.minCoeff() < low - range / 4 || value.maxCoeff() > high + range / 4) {
      wild += ' ' + set.name;
    }
    if (!(upper - lower).allFinite() || (upper - lower).mean() > range) useless += ' ' + set.name;
    curves << set.name << ' ' << fit.degree() << ' ' << fit.effective_parameters() << '\n'
           << value.transpose() << '\n'
           << lower.transpose() << '\n'
           << upper.transpose() << '\n';
  }
  std::printf("\nOf %zu real sets, the curve leaves the range of y by a quarter of it in:%s\n",
              sets.size(), wild.empty() ? " none" : wild.c_str());
  std::printf("The band is useless in:%s\n", useless.empty() ? " none" : useless.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string folder = argc == 2 ? argv[1] : ".";
  const auto simulated = read_sets(folder + "/simulated.txt"),
             real = read_sets(folder + "/real.txt");
  if (simulated.empty() || real.empty()) throw std::runtime_error("there are no sets in " + folder);
  judge_simulated(simulated);
  judge_real(real, std::ofstream(folder + "/curves.txt"));
} catch (const std::exception& error) {
  std::fprintf(stderr, "default_curve: %s\n", error.what());
  return 1;
}
