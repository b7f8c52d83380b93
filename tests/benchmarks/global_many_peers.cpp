#include "benchmarks/global_many_peers.hpp"

#include <Eigen/Cholesky>

namespace peers {
namespace {

template <int P>
struct Normal {
  using Design = Eigen::Matrix<double, Eigen::Dynamic, P>;
  using Gram = Eigen::Matrix<double, P, P>;
  using Row = Eigen::Matrix<double, P, 1>;

  explicit Normal(const Problem& problem)
      : x(problem.x, problem.n, problem.p),
        y(problem.y, problem.n),
        gram(Gram::Zero(problem.p, problem.p)),
        cross(Row::Zero(problem.p)),
        theta(cross),
        factor(problem.p) {}

  void slide(Index window, double* out) {
    Row row = cross;
    for (Index i = 0; i < y.size(); ++i) {
      row = x.row(i);
      gram.noalias() += row * row.transpose();
      cross += y[i] * row;
      if (i >= window) {
        row = x.row(i - window);
        gram.noalias() -= row * row.transpose();
        cross -= y[i - window] * row;
      }
      if (i + 1 >= window) solve(out, i, y.size());
    }
  }

  void loop(Index rows, double* out) {
    for (Index g = 0, groups = y.size() / rows; g < groups; ++g) {
      const auto own = x.middleRows(g * rows, rows);
      gram.noalias() = own.transpose() * own;
      cross.noalias() = own.transpose() * y.segment(g * rows, rows);
      solve(out, g, groups);
    }
  }

  void solve(double* out, Index fit, Index fits) {
    theta = factor.compute(gram).solve(cross);
    Design::Map(out, fits, x.cols()).row(fit) = theta;
  }

  Eigen::Map<const Design> x;
  Eigen::Map<const Eigen::VectorXd> y;
  Gram gram;
  Row cross;
  Row theta;
  Eigen::LLT<Gram> factor;
};

}  // namespace

void eigen_sliding_sums(const Problem& problem, Index window, double* out) {
  if (problem.p == 2) return Normal<2>(problem).slide(window, out);
  Normal<Eigen::Dynamic>(problem).slide(window, out);
}

void eigen_group_loop(const Problem& problem, Index group_rows, double* out) {
  if (problem.p == 2) return Normal<2>(problem).loop(group_rows, out);
  Normal<Eigen::Dynamic>(problem).loop(group_rows, out);
}

}  // namespace peers
