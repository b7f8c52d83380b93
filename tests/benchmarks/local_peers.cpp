#include "local_peers.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace bench {
namespace {

template <int P, int K>
void loop(const PlainLocal& in, double* out) {
  using Design = Eigen::Matrix<double, Eigen::Dynamic, P>;
  using Responses = Eigen::Matrix<double, Eigen::Dynamic, K>;
  const Eigen::Map<const Eigen::ArrayXXd> x(in.x, in.rows, in.predictors),
      queries(in.queries, in.query_count, in.predictors);
  const Eigen::Map<const Design> design(in.design, in.rows, in.columns),
      rows(in.query_design, in.query_count, in.columns);
  const Eigen::Map<const Responses> y(in.y, in.rows, in.responses);
  Eigen::Map<Responses> result(out, in.query_count, in.responses);
  Eigen::ArrayXd squares(in.rows), w(in.rows);
  Design weighted(in.rows, in.columns);
  for (Eigen::Index q = 0; q < in.query_count; ++q) {
    squares = (x.col(0) - queries(q, 0)).square();
    for (Eigen::Index v = 1; v < in.predictors; ++v) squares += (x.col(v) - queries(q, v)).square();
    double k2 = in.width * in.width;
    if (in.neighbours > 0) {
      w = squares;
      std::nth_element(w.begin(), w.begin() + in.neighbours - 1, w.end());
      k2 = w[in.neighbours - 1];
    }
    switch (in.kernel) {
      case PlainKernel::gaussian:
        w = (squares * (-0.5 / k2)).exp();
        break;
      case PlainKernel::exponential:
        w = (squares.sqrt() * (-0.5 / k2)).exp();
        break;
      case PlainKernel::tricube:
        w = (1 - (squares * (1 / k2)).sqrt().cube()).max(0).cube();
        break;
      case PlainKernel::bisquare:
        w = (1 - squares * (1 / k2)).max(0).square();
        break;
      case PlainKernel::epanechnikov:
        w = (1 - squares * (1 / k2)).max(0);
        break;
      case PlainKernel::cauchy:
        w = (1 + squares * (1 / k2)).inverse();
        break;
    }
    if (in.w != nullptr) w *= Eigen::Map<const Eigen::ArrayXd>(in.w, in.rows);
    weighted = w.matrix().asDiagonal() * design;
    Eigen::Matrix<double, P, P> gram;
    if constexpr (P == Eigen::Dynamic) {
      gram = weighted.transpose() * design;
    } else {
      gram = weighted.transpose().lazyProduct(design);
    }
    const auto ldlt = gram.ldlt();
    result.row(q) = rows.row(q) * ldlt.solve(weighted.transpose() * y);
    if (in.variance) result(q, 0) = (weighted * ldlt.solve(rows.row(q).transpose())).squaredNorm();
  }
}

}  // namespace

void plain_local(const PlainLocal& problem, double* out) {
  if (problem.responses > 1) return loop<Eigen::Dynamic, Eigen::Dynamic>(problem, out);
  problem.columns == 2 ? loop<2, 1>(problem, out) : loop<Eigen::Dynamic, 1>(problem, out);
}

}  // namespace bench
