// A constraint as the user states it, with its checks.
#pragma once

#include <string>

#include "lsq/global/method_options.hpp"

namespace lsq {
namespace detail {

/// A copy of an argument. A single row or column stands for any number of them.
class Table {
 public:
  Table() = default;
  explicit Table(const InputView<long double>& input, bool may_be_infinite = false)
      : rows_(input.rows), cols_(input.cols), entries_(rows_ * cols_) {
    if (entries_.empty()) fail(input.name, " is empty");
    input.read(0, rows_, entries_.data(), rows_);
    for (Index i = 0; i < entries_.size(); ++i) {
      if (may_be_infinite ? !is_nan(entries_[i]) : is_finite(entries_[i])) continue;
      fail(input.name, " is ", entries_[i], " in row ", i % rows_);
    }
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  long double operator()(Index i, Index j) const {
    return entries_[(rows_ > 1 ? i : 0) + (cols_ > 1 ? j : 0) * rows_];
  }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  List<long double> entries_;
};

struct Statement {
  enum class Kind { through, equal, at_least, bounds, increasing, decreasing };

  Kind kind;
  const char* name;
  const AnyMethod* method;
  Table left{};   ///< the point, A, or the lower bounds
  Table right{};  ///< the values, b, or the upper bounds
};

class Statements final : public ConstraintSet {
 public:
  std::vector<Statement> all;

  [[nodiscard]] std::unique_ptr<const ConstraintSet> clone() const override {
    return std::make_unique<Statements>(*this);
  }
  [[nodiscard]] const AnyMethod& method() const override { return *all.front().method; }

  void check(Index p) const override {
    using Kind = Statement::Kind;
    for (const auto& [kind, name, code, left, right] : all) {
      if ((kind == Kind::equal || kind == Kind::at_least) && left.cols() != p) {
        fail("A of ", name, " has ", left.cols(), " columns but the basis has ", p);
      }
      const Index count = std::max(left.rows(), right.rows());
      if (kind == Kind::bounds && count != 1 && count != p) {
        fail("bounds has ", count, " rows but the basis has ", p, " columns");
      }
    }
  }
};

}  // namespace detail

/// An item of `Options::constraints`. It owns a copy of its numbers.
class Constraint {
 public:
  explicit Constraint(detail::Statement statement) : statement_(std::move(statement)) {}

 private:
  friend Constraints;

  static std::unique_ptr<const detail::ConstraintSet> gather(std::span<const Constraint> list) {
    if (list.empty()) return nullptr;
    auto set = std::make_unique<detail::Statements>();
    for (const Constraint& constraint : list) set->all.push_back(constraint.statement_);
    return set;
  }

  detail::Statement statement_;
};

}  // namespace lsq
