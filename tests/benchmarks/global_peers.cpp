#include "benchmarks/global_peers.hpp"

#include <Eigen/Dense>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <vector>

#if defined(BENCH_HAS_LAPACK)
#include <cblas.h>
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>
#endif

namespace peers {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using In = Eigen::Map<const MatrixXd>;
using InVector = Eigen::Map<const VectorXd>;
using Out = Eigen::Map<MatrixXd>;
using OutVector = Eigen::Map<VectorXd>;

In design(const Problem& problem) { return {problem.x, problem.n, problem.p}; }
InVector response(const Problem& problem) { return {problem.y, problem.n}; }

/// X·R⁻¹, θ and R⁻¹.
struct Whitened {
  MatrixXd root;
  VectorXd residuals;

  explicit Whitened(const Problem& problem) {
    const Eigen::HouseholderQR<MatrixXd> qr(design(problem));
    const auto r = qr.matrixQR().topRows(problem.p).triangularView<Eigen::Upper>();
    root = r.solve(MatrixXd::Identity(problem.p, problem.p));
    residuals = response(problem) - design(problem) * qr.solve(response(problem));
  }
};

}  // namespace

void eigen_normal(const Problem& problem, double* out) {
  MatrixXd gram = MatrixXd::Zero(problem.p, problem.p);
  gram.selfadjointView<Eigen::Lower>().rankUpdate(design(problem).transpose());
  OutVector(out, problem.p) = gram.llt().solve(design(problem).transpose() * response(problem));
}

void eigen_qr(const Problem& problem, double* out) {
  if (problem.w != nullptr) {
    const VectorXd roots = InVector(problem.w, problem.n).cwiseSqrt();
    const MatrixXd weighted = roots.asDiagonal() * design(problem);
    OutVector(out, problem.p) =
        weighted.householderQr().solve(roots.cwiseProduct(response(problem)));
  } else if (problem.k == 1) {
    OutVector(out, problem.p) = design(problem).householderQr().solve(response(problem));
  } else {
    Out(out, problem.p, problem.k) =
        design(problem).householderQr().solve(In(problem.y, problem.n, problem.k));
  }
}

void eigen_qr_row_major(const Problem& problem, double* out) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::HouseholderQR<MatrixXd> qr(RowMajor::Map(problem.x, problem.n, problem.p));
  OutVector(out, problem.p) = qr.solve(response(problem));
}

void eigen_qr_float(const float* x, const float* y, Index n, Index p, float* out) {
  Eigen::VectorXf::Map(out, p) =
      Eigen::MatrixXf::Map(x, n, p).householderQr().solve(Eigen::VectorXf::Map(y, n));
}

void eigen_vandermonde(const Problem& problem, double* out) {
  MatrixXd powers(problem.n, problem.p);
  powers.col(0).setOnes();
  for (Index j = 1; j < problem.p; ++j) {
    powers.col(j) = powers.col(j - 1).cwiseProduct(InVector(problem.x, problem.n));
  }
  OutVector(out, problem.p) = powers.householderQr().solve(response(problem));
}

void eigen_sparse_spline(const Problem& problem, const double* knots, double* out) {
  Eigen::SparseMatrix<double, Eigen::RowMajor> x(problem.n, problem.p);
  x.reserve(4 * problem.n);
  for (Index i = 0; i < problem.n; ++i) {
    const double at = problem.x[i];
    const Index piece = std::upper_bound(knots + 4, knots + problem.p, at) - knots - 1;
    double b[4] = {1};
    for (Index g = 1; g <= 3; ++g) {  // de Boor's recurrence
      double carried = 0;
      for (Index r = 0; r < g; ++r) {
        const double low = knots[piece + r + 1 - g], high = knots[piece + r + 1];
        const double share = b[r] / (high - low);
        b[r] = carried + (high - at) * share;
        carried = (at - low) * share;
      }
      b[g] = carried;
    }
    x.startVec(i);
    for (Index r = 0; r < 4; ++r) x.insertBack(i, piece - 3 + r) = b[r];
  }
  x.finalize();
  const Eigen::SparseMatrix<double> gram = x.transpose() * x;
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factor(gram);
  OutVector(out, problem.p) = factor.solve(x.transpose() * response(problem));
}

void eigen_rolling(const Problem& problem, Index window, double* out) {
  Eigen::HouseholderQR<MatrixXd> qr(window, problem.p);
  for (Index first = 0; first + window <= problem.n; ++first) {
    qr.compute(design(problem).middleRows(first, window));
    Out(out, problem.n, problem.p).row(first + window - 1) =
        qr.solve(response(problem).segment(first, window)).transpose();
  }
}

void eigen_row_by_row(const Problem& problem, double* out) {
  MatrixXd gram = MatrixXd::Zero(problem.p, problem.p);
  VectorXd cross = VectorXd::Zero(problem.p), row(problem.p);
  for (Index i = 0; i < problem.n; ++i) {
    row = design(problem).row(i);
    gram.noalias() += row * row.transpose();
    cross += problem.y[i] * row;
  }
  OutVector(out, problem.p) = gram.llt().solve(cross);
}

void eigen_horner(const double* x, Index n, const double* theta, Index p, double* out) {
  Eigen::ArrayXd values = Eigen::ArrayXd::Constant(n, theta[p - 1]);
  for (Index j = p - 2; j >= 0; --j) values = values * InVector(x, n).array() + theta[j];
  *out = values[n / 2];
}

void eigen_product(const Problem& problem, const double* theta, double* out) {
  const VectorXd values = design(problem) * InVector(theta, problem.p);
  *out = values[problem.n / 2];
}

void eigen_standard_errors(const Problem& problem, double* out) {
  const Whitened fit(problem);
  const double sigma = fit.residuals.norm() / std::sqrt(problem.n - problem.p);
  OutVector(out, problem.p) = sigma * fit.root.rowwise().norm();
}

void eigen_leverage(const Problem& problem, double* out) {
  OutVector(out, problem.n) = (design(problem) * Whitened(problem).root).rowwise().squaredNorm();
}

void eigen_hc3(const Problem& problem, double* out) {
  const Whitened fit(problem);
  MatrixXd q = design(problem) * fit.root;
  const VectorXd scale = fit.residuals.array() / (1 - q.rowwise().squaredNorm().array());
  q = scale.asDiagonal() * q;
  Out(out, problem.p, problem.p) = fit.root * (q.transpose() * q) * fit.root.transpose();
}

double read_all(const double* data, Index count) { return InVector(data, count).sum(); }

double multiply_adds(Index count) {
  using Sums = Eigen::Array<double, 12 * EIGEN_MAX_ALIGN_BYTES / sizeof(double), 1>;
  Sums sums = Sums::LinSpaced(0, 1);
  for (Index done = 0; done < count; done += sums.size()) sums = sums * 0.999 + 0.001;
  return sums.sum();
}

#if defined(BENCH_HAS_LAPACK)
void blas_normal(const Problem& problem, double* out) {
  const auto n = static_cast<int>(problem.n), p = static_cast<int>(problem.p);
  MatrixXd gram(p, p);
  cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, p, n, 1, problem.x, n, 0, gram.data(), p);
  cblas_dgemv(CblasColMajor, CblasTrans, n, p, 1, problem.x, n, problem.y, 1, 0, out, 1);
  LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', p, 1, gram.data(), p, out, p);
}

void lapack_getsls(double* x, double* y, Index n, Index p) {
  const auto rows = static_cast<int>(n), cols = static_cast<int>(p);
  double size = 0;
  LAPACKE_dgetsls_work(LAPACK_COL_MAJOR, 'N', rows, cols, 1, x, rows, y, rows, &size, -1);
  VectorXd work(static_cast<Index>(size));
  LAPACKE_dgetsls_work(LAPACK_COL_MAJOR, 'N', rows, cols, 1, x, rows, y, rows, work.data(),
                       static_cast<int>(size));
}
#endif

}  // namespace peers
