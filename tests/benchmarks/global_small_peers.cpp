#include "benchmarks/global_small_peers.hpp"

#include <Eigen/Dense>

namespace peers {
namespace {

template <int N, int P, class Solve>
void solve_if_sized(const Problem& problem, double* out, const Solve& solve) {
  if (problem.n != N || problem.p != P) return;
  Eigen::Matrix<double, P, 1>::Map(out) = solve(Eigen::Matrix<double, N, P>::Map(problem.x),
                                                Eigen::Matrix<double, N, 1>::Map(problem.y));
}

template <class Solve>
void solve_fixed(const Problem& problem, double* out, const Solve& solve) {
  solve_if_sized<10, 2>(problem, out, solve);
  solve_if_sized<20, 3>(problem, out, solve);
  solve_if_sized<30, 6>(problem, out, solve);
  solve_if_sized<100, 4>(problem, out, solve);
  solve_if_sized<250, 8>(problem, out, solve);
}

}  // namespace

void eigen_fixed_qr(const Problem& problem, double* out) {
  solve_fixed(problem, out,
              [](const auto& x, const auto& y) { return x.householderQr().solve(y).eval(); });
}

void eigen_fixed_normal(const Problem& problem, double* out) {
  solve_fixed(problem, out, [](const auto& x, const auto& y) {
    return (x.transpose() * x).llt().solve(x.transpose() * y).eval();
  });
}

void recursive_least_squares(const Problem& problem, double factor, double* fitted, double* out) {
  const Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, 3>> x(problem.x, problem.n, 3);
  Eigen::Matrix3d covariance = 1e6 * Eigen::Matrix3d::Identity();
  Eigen::Vector3d theta = Eigen::Vector3d::Zero();
  for (Index i = 0; i < problem.n; ++i) {
    const Eigen::Vector3d h = x.row(i), image = covariance * h;
    const double share = 1 / (factor + h.dot(image));
    theta += image * (share * (problem.y[i] - h.dot(theta)));
    covariance = (covariance - (image * image.transpose()).eval() * share) * (1 / factor);
    fitted[i] = h.dot(theta);
  }
  Eigen::Vector3d::Map(out) = theta;
}

}  // namespace peers
