// Run on four ranks. A fit over shards must be the batch fit, and the same on every rank.
#include "lsq/mpi.hpp"

#include <iostream>

#include "global/nist.hpp"

namespace {

using test::Index, test::MatrixXd, test::VectorXd;

int rank = 0, ranks = 1, failures = 0;

void check(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "rank " << rank << " failed: " << what << '\n';
  ++failures;
}

/// The coefficients over rows that are split among all ranks but one.
template <class B>
VectorXd sharded(const B& basis, const MatrixXd& x, const VectorXd& y, int empty_rank) {
  lsq::Accumulator accumulator(basis, x.cols());
  const Index shard = rank - (rank > empty_rank ? 1 : 0), shards = ranks - 1;
  const Index first = y.size() * shard / shards, count = y.size() * (shard + 1) / shards - first;
  if (rank != empty_rank) accumulator.add(x.middleRows(first, count), y.segment(first, count));
  lsq::all_reduce(accumulator, MPI_COMM_WORLD);

  VectorXd mine = accumulator.solve().coefficients(), first_ranks = mine;
  MPI_Bcast(first_ranks.data(), static_cast<int>(mine.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
  check(mine == first_ranks, "the same bits on all ranks");
  check(accumulator.solve().observations() == y.size(), "the count of rows");
  return mine;
}

template <class B>
void check_refusal(const B& basis, const std::string& what) {
  lsq::Accumulator accumulator(basis, 1);
  accumulator.add_one(0.3, 1);
  try {
    lsq::all_reduce(accumulator, MPI_COMM_WORLD);
    check(false, what);
  } catch (const lsq::Error&) {
    check(accumulator.observations() == 1, what);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2) {
    std::cerr << "run this with mpirun -n 4\n";
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  test::Random random(1);
  VectorXd x = random.uniform(3000);
  x.segment(1000, 1000).array() += 1e6;
  x.tail(1000).array() -= 1.7e9;
  const VectorXd y = 1e-9 * x + random.normal(3000);
  const auto spline = lsq::bspline(1, {-2e9, -2e9, 0, 2e6, 2e6});
  for (int empty = 0; empty < ranks; ++empty) {
    const auto check_basis = [&](const auto& basis) {
      check(test::error(sharded(basis, x, y, empty), lsq::ols(basis, x, y).coefficients()) < 1e-10,
            "far offsets");
    };
    check_basis(lsq::polynomial(2));
    check_basis(spline);
  }
  for (const test::NistSet& set : test::nist_sets()) {
    const VectorXd theta =
        set.with_basis([&](const auto& basis) { return sharded(basis, set.x, set.y, 1); });
    check(test::digits(theta, set.coefficients) >= 13, set.name);
  }
  check_refusal(lsq::polynomial(rank == 1 ? 2 : 1), "different degrees");
  check_refusal(lsq::bspline(1, {0, 0, rank == 1 ? 0.4 : 0.5, 1, 1}), "different knots");

  MPI_Finalize();
  return failures > 0 ? 1 : 0;
}
