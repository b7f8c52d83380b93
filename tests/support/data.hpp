// Reference files, seeded random numbers and the measures of error that tests share.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <map>
#include <numbers>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "lsq/detail/types.hpp"

namespace test {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using lsq::Index;

/// A plain comma-separated file with one header row.
class Csv {
 public:
  explicit Csv(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path);
    for (std::string line; std::getline(file, line);) {
      std::istringstream stream(line);
      std::vector<std::string>& cells = header_.empty() ? header_ : rows_.emplace_back();
      for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
    }
  }

  [[nodiscard]] Index rows() const { return std::ssize(rows_); }

  [[nodiscard]] const std::string& text(Index row, const std::string& name) const {
    const auto column = std::find(header_.begin(), header_.end(), name) - header_.begin();
    return rows_.at(static_cast<std::size_t>(row)).at(static_cast<std::size_t>(column));
  }

  [[nodiscard]] double number(Index row, const std::string& name) const {
    return std::strtod(text(row, name).c_str(), nullptr);
  }

  [[nodiscard]] VectorXd column(const std::string& name) const {
    VectorXd values(rows());
    for (Index i = 0; i < rows(); ++i) values[i] = number(i, name);
    return values;
  }

  /// Of a data file: every column but the last, and the last.
  [[nodiscard]] MatrixXd x() const {
    MatrixXd values(rows(), std::ssize(header_) - 1);
    for (Index j = 0; j < values.cols(); ++j) {
      values.col(j) = column(header_[static_cast<std::size_t>(j)]);
    }
    return values;
  }
  [[nodiscard]] VectorXd y() const { return column(header_.back()); }

  /// The rows, split by the text that they hold in the named columns.
  [[nodiscard]] std::map<std::string, Csv> grouped(const std::vector<std::string>& names) const {
    std::map<std::string, Csv> groups;
    for (Index i = 0; i < rows(); ++i) {
      std::string key;
      for (const std::string& name : names) key += (key.empty() ? "" : " ") + text(i, name);
      groups.try_emplace(key, Csv(header_))
          .first->second.rows_.push_back(rows_[static_cast<std::size_t>(i)]);
    }
    return groups;
  }

 private:
  explicit Csv(std::vector<std::string> header) : header_(std::move(header)) {}

  std::vector<std::string> header_;
  std::vector<std::vector<std::string>> rows_;
};

#if defined(LSQ_TEST_REFERENCE)
/// A file under tests/reference, such as "data/cars".
inline Csv reference(const std::string& name) {
  return Csv(std::string(LSQ_TEST_REFERENCE) + "/" + name + ".csv");
}
#endif

/// The same numbers with every standard library, which <random>'s distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double uniform() { return (static_cast<double>(engine_() >> 11U) + 0.5) * 0x1p-53; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  MatrixXd uniform(Index rows, Index cols) { return filled(rows, cols, &Random::uniform); }
  MatrixXd normal(Index rows, Index cols) { return filled(rows, cols, &Random::normal); }
  VectorXd uniform(Index rows) { return uniform(rows, 1); }
  VectorXd normal(Index rows) { return normal(rows, 1); }

 private:
  MatrixXd filled(Index rows, Index cols, double (Random::*draw)()) {
    MatrixXd values(rows, cols);
    std::generate_n(values.data(), values.size(), [&] { return (this->*draw)(); });
    return values;
  }

  std::mt19937_64 engine_;
};

inline VectorXd vec(std::initializer_list<double> values) {
  return Eigen::Map<const VectorXd>(values.begin(), std::ssize(values));
}

/// The standard deviation, which errors of local fits are measured against.
inline double spread(const VectorXd& y) {
  return std::sqrt((y.array() - y.mean()).square().mean());
}

/// The bits of |x|, read where no optimiser can assume that x is finite.
inline std::uint64_t size_bits(double x) {
  const volatile auto bits = std::bit_cast<std::uint64_t>(x);
  return bits << 1U >> 1U;
}

/// The largest |got − want| / max(|want|, floor). A NaN matches only a NaN, and an infinity only
/// itself. The result is never NaN, which std::max would lose.
inline double error(const MatrixXd& got, const MatrixXd& want, double floor = 0) {
  constexpr double mismatch = 1e300;
  constexpr std::uint64_t infinity = std::uint64_t{0x7ff} << 52U;
  if (got.rows() != want.rows() || got.cols() != want.cols()) return mismatch;
  double largest = 0;
  for (Index i = 0; i < got.size(); ++i) {
    const double a = got.data()[i], b = want.data()[i];
    if ((size_bits(a) > infinity) != (size_bits(b) > infinity)) return mismatch;
    if (size_bits(a) > infinity || a == b) continue;
    const double relative = std::abs(a - b) / std::max(std::abs(b), floor);
    if (size_bits(relative) >= infinity) return mismatch;
    largest = std::max(largest, relative);
  }
  return largest;
}
inline double error(double got, double want, double floor = 0) {
  return error(vec({got}), vec({want}), floor);
}

}  // namespace test
