// ŵ = (XᵀWX)⁻¹XᵀWy as the textbook has it, in as many digits as the weights call for: the twin
// of every path of the library.
#pragma once

#include <functional>

#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "support/big.hpp"
#include "support/data.hpp"

namespace test {

/// log K(d) at bandwidth k. A compact kernel gives `nothing` from d = k on.
using LogKernel = std::function<long double(long double d, long double k)>;
inline constexpr long double nothing = -1e4000L;

inline long double log_gaussian(long double d, long double k) { return -d * d / (2 * k * k); }
inline long double log_exponential(long double d, long double k) { return -d / (2 * k * k); }
template <int Inner, int Outer>
long double log_compact(long double d, long double k) {
  return d < k * (1 - 1e-14L) ? Outer * std::log1p(-std::pow(d / k, Inner)) : nothing;
}

struct LocalFormula {
  MatrixXd x;
  VectorXd y;
  LogKernel kernel = log_gaussian;
  double width = 1;
  Index neighbours = 0;  ///< if not 0, these set the width
  VectorXd w{};
  std::vector<Index> distance_columns{};

  struct Answer {
    double value = lsq::detail::not_a_number<double>;
    double variance = lsq::detail::not_a_number<double>;  ///< Σ lᵢ²/wᵢ over the rows
    VectorXd kernel{};                                    ///< the lᵢ of each row
    bool full_rank = false;
  };

  /// With X the monomials of x − query, entry `term` of ŵ: 0 is the value, 1 the first slope.
  [[nodiscard]] Answer polynomial(int degree, const VectorXd& query, Index term = 0) const {
    const auto design = [&](Index i) {
      std::vector<Big> row{Big(1)};
      lsq::detail::for_each_monomial(
          degree, x.cols(), [&](Index /*column*/, Index parent, Index v) {
            row.push_back(row.data()[parent] * (Big(x(i, v)) - Big(query[v])));
          });
      return row;
    };
    return solve(query, design, VectorXd::Unit(lsq::polynomial(degree).size(x.cols()), term));
  }

  /// targetᵀŵ for a given X.
  [[nodiscard]] Answer general(const MatrixXd& design, const VectorXd& query,
                               const VectorXd& target) const {
    return solve(
        query,
        [&](Index i) { return std::vector<Big>(design.row(i).begin(), design.row(i).end()); },
        target);
  }

 private:
  [[nodiscard]] std::vector<long double> log_weights(const VectorXd& query) const {
    std::vector<long double> out(static_cast<std::size_t>(x.rows()));
    for (Index i = 0; long double& distance : out) {
      for (Index v = 0; v < x.cols(); ++v) {
        const long double step = static_cast<long double>(x(i, v)) - query[v];
        if (distance_columns.empty() ||
            std::count(distance_columns.begin(), distance_columns.end(), v) > 0) {
          distance += step * step;
        }
      }
      distance = std::sqrt(distance);
      ++i;
    }
    long double k = width;
    if (neighbours > 0) {
      std::vector<long double> order;
      for (Index i = 0; i < x.rows(); ++i) {
        if (w.size() == 0 || w[i] > 0) order.push_back(out.data()[i]);
      }
      std::nth_element(order.begin(), order.begin() + neighbours - 1, order.end());
      k = order.data()[neighbours - 1];
    }
    for (Index i = 0; long double& value : out) {
      value = k > 0 ? kernel(value, k) : value == 0 ? 0 : nothing;
      if (w.size() > 0 && w[i++] == 0) value = nothing;
    }
    return out;
  }

  [[nodiscard]] Answer solve(const VectorXd& query,
                             const std::function<std::vector<Big>(Index)>& design,
                             const VectorXd& target) const {
    const auto p = static_cast<std::size_t>(target.size());
    const std::vector<long double> logs = log_weights(query);
    // Enough digits to see the lightest of several times p distinct weights, and 100 more.
    std::vector<long double> levels = logs;
    std::sort(levels.rbegin(), levels.rend());
    levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
    std::erase(levels, nothing);
    if (levels.empty()) return {};
    const long double lightest = levels[std::min(levels.size() - 1, x.cols() == 1 ? p : 3 * p)];
    const long double depth = std::min(levels[0] - lightest, 10000.0L) + 110;
    Big::precision = static_cast<std::size_t>(depth / 22) + 12;

    std::vector<Index> used;
    std::vector<std::vector<Big>> weighted, system(p, std::vector<Big>(p + 1));
    for (Index i = 0; i < x.rows(); ++i) {
      if (logs.data()[i] < levels[0] - depth) continue;
      const Big weight = std::exp(logs.data()[i] - levels[0]) * (w.size() > 0 ? w[i] : 1);
      const std::vector<Big> row = design(i);
      used.push_back(i);
      for (std::size_t a = 0; Big & entry : weighted.emplace_back(row)) {
        entry = entry * weight;
        for (std::size_t b = a; b < p; ++b) system[a][b] = system[a][b] + entry * row[b];
        ++a;
      }
    }
    for (std::size_t a = 0; a < p; ++a) system[a][p] = target.data()[a];
    const auto [solution, rank] = solve_symmetric(system);

    Answer answer{0, 0, VectorXd::Zero(x.rows())};
    answer.full_rank = rank == p;
    Big value;
    for (std::size_t at = 0; const Index i : used) {
      Big l;
      for (std::size_t a = 0; a < p; ++a) l = l + weighted[at][a] * solution[a];
      ++at;
      value = value + l * Big(y[i]);
      answer.kernel[i] = static_cast<double>(l.value());
      answer.variance += answer.kernel[i] * answer.kernel[i] / (w.size() > 0 ? w[i] : 1);
    }
    answer.value = static_cast<double>(value.value());
    return answer;
  }

  /// Gaussian elimination on the upper triangle. A column that cancels to nothing is left out.
  /// Returns the solution and the rank.
  static std::pair<std::vector<Big>, std::size_t> solve_symmetric(
      std::vector<std::vector<Big>> system) {
    const std::size_t p = system.size();
    std::size_t rank = 0;
    std::vector<Big> inverses(p), diagonal, solution(p);
    for (std::size_t a = 0; a < p; ++a) diagonal.push_back(system[a][a]);
    for (std::size_t a = 0; a < p; ++a) {
      const long lost = diagonal[a].order() - system[a][a].order();
      if (system[a][a].is_zero() || lost > static_cast<long>(Big::precision) - 5) continue;
      ++rank;
      inverses[a] = system[a][a].inverse();
      for (std::size_t b = a + 1; b < p; ++b) {
        const Big factor = system[a][b] * inverses[a];
        for (std::size_t c = b; c <= p; ++c) system[b][c] = system[b][c] - factor * system[a][c];
      }
    }
    for (std::size_t a = p; a-- > 0;) {
      Big rest = system[a][p];
      for (std::size_t b = a + 1; b < p; ++b) rest = rest - system[a][b] * solution[b];
      solution[a] = rest * inverses[a];
    }
    return {solution, rank};
  }
};

}  // namespace test
