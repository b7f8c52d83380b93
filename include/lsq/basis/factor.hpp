// A categorical predictor.
#pragma once

#include <algorithm>
#include <cmath>
#include <locale>
#include <sstream>

#include "lsq/basis/support.hpp"

namespace lsq {

/// 1, and a dummy for each level but the first: R's treatment contrasts.
class Factor : public detail::LeadingOnes {
 public:
  static constexpr bool thread_safe = true;

  template <Data Levels>
  explicit Factor(const Levels& levels) {
    const Matrix<double> given = detail::finite_copy<double>("levels", levels);
    if (given.cols() != 1) detail::fail("levels must be one column, but has ", given.cols());
    detail::require_within("the number of levels", given.size(), 1, max_columns);
    for (Index j = 0; j < given.size(); ++j) {
      const double value = given(j, 0);
      const auto place = first_from(value);
      if (place != ascending_.end() && place->value == value) {
        detail::fail("the level ", text(value), " stands twice: factor takes each level once");
      }
      ascending_.insert(place, {value, j});
      labels_.push_back(text(value));
    }
  }

  /// The same basis with a label for each level, for the summary.
  template <std::convertible_to<std::string>... Label>
  [[nodiscard]] Factor named(const Label&... labels) const {
    if (sizeof...(Label) != labels_.size()) {
      detail::fail("named() takes a label for each of the ", labels_.size(), " levels");
    }
    Factor copy = *this;
    copy.labels_ = {std::string(labels)...};
    return copy;
  }

  [[nodiscard]] Index size(Index d) const {
    detail::require_one_predictor("factor", d);
    return std::ssize(labels_);
  }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    out.setZero();
    for (Index i = 0; i < x.rows(); ++i) {
      if (detail::is_nan(x(i, 0))) {
        out.row(i).setConstant(detail::not_a_number<T>);
      } else {
        out(i, 0) = out(i, column_of(static_cast<double>(x(i, 0)))) = 1;
      }
    }
  }

  /// A dummy has no slope, so this is NaN. It is here so that a sum or a tensor with a factor in
  /// it keeps its derivatives along the other predictors.
  template <class T>
  void derivative(ConstRows<T> /*x*/, Index /*predictor*/, Rows<T> out) const {
    out.setConstant(detail::not_a_number<T>);
    out.col(0).setZero();
  }

  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    detail::require_order(order);
    order == 0 ? evaluate<T>(x, out) : derivative<T>(x, predictor, out);
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names;
    for (const std::string& label : labels_) names.push_back(predictors[0] + '=' + label);
    names[0] = detail::intercept_name;
    return names;
  }

 private:
  struct Level {
    double value;
    Index column;
  };

  [[nodiscard]] std::vector<Level>::const_iterator first_from(double x) const {
    return std::partition_point(ascending_.begin(), ascending_.end(),
                                [x](const Level& level) { return level.value < x; });
  }

  [[nodiscard]] Index column_of(double x) const {
    auto nearest = first_from(x);
    if (nearest == ascending_.end() ||
        (nearest != ascending_.begin() && x - nearest[-1].value < nearest->value - x)) {
      --nearest;
    }
    if (!stands_for(x, nearest->value)) {
      detail::fail("x holds ", text(x), ", which is no level of the factor. The nearest is ",
                   text(nearest->value), '.');
    }
    return nearest->column;
  }

  /// Whether x is the level but for rounding, as 3·0.1 and 0.3f are 0.3.
  static bool stands_for(double x, double level) {
    constexpr double rounding = 4096 * detail::epsilon<double>;  // twice the rank rule's probe
    constexpr double most = 0.5;  // so that no whole number stands for another
    const double distance = std::abs(x - level);
    return distance < most && (distance <= rounding * std::abs(level) ||
                               x == static_cast<double>(static_cast<float>(level)));
  }

  /// All digits of a whole number, and of another those that a person would have typed.
  static std::string text(double value) {
    using Limits = std::numeric_limits<double>;
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    stream.precision(value == std::floor(value) ? Limits::max_digits10 : Limits::digits10);
    stream << value;
    return stream.str();
  }

  std::vector<Level> ascending_;
  std::vector<std::string> labels_;  ///< in the order of the columns
};

template <Data Levels>
[[nodiscard]] Factor factor(const Levels& levels) {
  return Factor(levels);
}

/// `factor({4, 6, 8})`. The first level is the reference.
template <class Level = double>
[[nodiscard]] Factor factor(std::initializer_list<std::type_identity_t<Level>> levels) {
  return Factor(levels);
}

}  // namespace lsq
