// A fit as text, laid out as R prints the summary of an lm.
#pragma once

#include <iomanip>
#include <locale>
#include <sstream>

#include "lsq/global/stats/hypothesis.hpp"

namespace lsq::detail {

/// The names given, or x for one predictor and x1, x2, … for more.
inline std::vector<std::string> predictor_names(std::vector<std::string> given, Index count) {
  if (!given.empty() && std::ssize(given) != count) {
    fail("there are ", given.size(), " names but the fit has ", count, " predictors");
  }
  for (Index v = std::ssize(given); v < count; ++v) {
    given.push_back(count == 1 ? "x" : 'x' + std::to_string(v + 1));
  }
  return given;
}

inline std::string formatted(long double value, int digits, bool keep_zeros = false) {
  if (is_nan(value)) return "NaN";
  std::ostringstream text;
  text.imbue(std::locale::classic());
  if (keep_zeros) text << std::showpoint;
  text << std::setprecision(digits) << value;
  std::string number = text.str();
  if (number.back() == '.') number.pop_back();
  return number;
}

inline std::string formatted_p(double p) {
  return !is_nan(p) && p < epsilon<double> ? "<2e-16" : formatted(p, 3, true);
}

inline const char* stars(double p) {
  if (is_nan(p) || p >= 0.1) return "";
  return p < 0.001 ? " ***" : p < 0.01 ? " **" : p < 0.05 ? " *" : " .";
}

/// Lines of cells: the first to the left, the last as it is, and the others to the right.
inline std::string tabulated(const std::vector<std::vector<std::string>>& lines) {
  const auto width = [](const std::string& cell) {  // in UTF-8 characters
    return static_cast<std::size_t>(
        std::count_if(cell.begin(), cell.end(), [](char c) { return (c & 0xc0) != 0x80; }));
  };
  std::vector<std::size_t> widths(lines[0].size());
  for (const auto& line : lines) {
    for (std::size_t c = 0; c < line.size(); ++c) widths[c] = std::max(widths[c], width(line[c]));
  }
  std::string text;
  for (const auto& line : lines) {
    text.append(line[0]).append(widths[0] - width(line[0]), ' ');
    for (std::size_t c = 1; c + 1 < line.size(); ++c) {
      text.append(widths[c] + 2 - width(line[c]), ' ').append(line[c]);
    }
    text.append(line.back()).append("\n");
  }
  return text;
}

template <class T>
std::string coefficient_table(const FitState<T>& state, const Scratch<T>& errors, Index r,
                              const std::vector<std::string>& terms) {
  const std::string letter = state.flags.known_variance ? "z" : "t";
  std::vector<std::vector<std::string>> lines{
      {"", "Estimate", "Std. Error", letter + " value", "Pr(>|" + letter + "|)", ""}};
  for (Index j = 0; const std::string& term : terms) {
    const Index at = r * state.structure.coefficients + j;
    const T estimate = state.coefficients[at], t = t_value(state, estimate, errors[at]);
    const double p = Inference<T>(state, r).p_value(t, j);
    if (state.flags.constrained && errors[at] == 0) {
      lines.push_back({term, formatted(estimate, 6, true), "fixed", ""});
    } else if (state.kept(j)) {
      lines.push_back({term, formatted(estimate, 6, true), formatted(errors[at], 4, true),
                       formatted(t, 4, true), formatted_p(p), stars(p)});
    } else {
      lines.push_back({term, "aliased", ""});
    }
    ++j;
  }
  return tabulated(lines);
}

template <class T>
std::string summary_of(const FitState<T>& state, const std::vector<std::string>& terms) {
  const Index p = state.structure.coefficients, k = state.structure.responses;
  if (std::ssize(terms) != p) fail("the basis has ", p, " columns but names ", terms.size());
  const Scratch<T> errors = standard_errors_of(state);
  const int count_digits = state.influence.empty() ? 12 : 6;
  std::string text;
  for (Index r = 0; r < k; ++r) {
    const Inference<T> inference(state, r);
    const std::string dof = formatted(inference.dof(), count_digits);
    if (k > 1) text += (r > 0 ? "\nResponse " : "Response ") + std::to_string(r) + "\n\n";
    text += "Coefficients:";
    if (state.has_aliased()) {
      text +=
          " (" + std::to_string(p - state.rank) + " left out, as earlier columns determine them)";
    }
    text += '\n' + coefficient_table(state, errors, r, terms);
    text += "---\nSignificance: *** 0.001, ** 0.01, * 0.05, . 0.1\n\n";
    text += "Observations: " + formatted(state.observations, 12);
    if (state.skipped > 0) text += " (" + formatted(state.skipped, 12) + " left out as missing)";
    text += '\n';
    if (state.penalised() || state.flags.constrained) {
      text += "Effective parameters: " + formatted(state.parameters, 4) + '\n';
    }
    if (!state.chosen_factor.empty()) {
      text += "Factor of the penalty: " + formatted(state.penalty_factor(), 4) + '\n';
    }
    text += state.flags.known_variance
                ? "Chi-square: " + formatted(inference.rss(), 4)
                : "Residual standard error: " + formatted(inference.sigma(), 4);
    text += " on " + dof + " degrees of freedom\n";
    if (state.robust()) continue;
    text += "R-squared: " + formatted(inference.r_squared(), 6) +
            ", adjusted: " + formatted(inference.adjusted_r_squared(), 6);
    text += state.flags.has_intercept ? "\n" : " (about zero, as there is no intercept)\n";
    if (state.given_covariance.size() == p * p) continue;  // it has too few digits for the test
    const FTest test = overall_test(state, r);
    if (test.numerator_dof <= 0 || state.flags.known_variance) continue;
    text += "F-statistic: " + formatted(test.statistic, 4) + " on " +
            formatted(test.numerator_dof, 4) + " and " + dof +
            " degrees of freedom, p-value: " + formatted_p(test.p_value) + '\n';
  }
  return text;
}
LSQ_ENTRY_POINT(summary_of<double>);

}  // namespace lsq::detail
