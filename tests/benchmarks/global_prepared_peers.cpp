#include "benchmarks/global_prepared_peers.hpp"

#include <Eigen/QR>

namespace peers {
namespace {

Eigen::HouseholderQR<Eigen::MatrixXd>& stored_qr() {
  static Eigen::HouseholderQR<Eigen::MatrixXd> qr;
  return qr;
}

}  // namespace

void eigen_store_qr(const Problem& problem) {
  stored_qr().compute(Eigen::MatrixXd::Map(problem.x, problem.n, problem.p));
}

void eigen_stored_solve(const double* y, double* out) {
  const auto& qr = stored_qr();
  Eigen::VectorXd::Map(out, qr.cols()) = qr.solve(Eigen::VectorXd::Map(y, qr.rows()));
}

}  // namespace peers
