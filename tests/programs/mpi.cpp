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
void check_refusal(const B& basis, const std::string& what, Index predictors = 1,
                   MPI_Comm comm = MPI_COMM_WORLD) {
  lsq::Accumulator accumulator(basis, predictors);
  accumulator.add_one(VectorXd::Constant(predictors, 0.3), 1);
  try {
    lsq::all_reduce(accumulator, comm);
    check(false, what);
  } catch (const lsq::Error&) {
    check(accumulator.observations() == 1, what);
  }
}

void check_intercommunicator() {
  MPI_Comm half = MPI_COMM_NULL, between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
  check_refusal(lsq::polynomial(1), "an intercommunicator", 1, between);
  MPI_Comm_free(&between);
  MPI_Comm_free(&half);
}

/// Only rank 1 forgets, and the result is that of merging in one process.
void check_forgetting() {
  lsq::Accumulator mine(lsq::polynomial(1), 1), all = mine;
  for (int r = 0; r < ranks; ++r) {
    test::Random random(static_cast<std::uint64_t>(r));
    const VectorXd x = random.normal(20), y = random.normal(20);
    lsq::Accumulator shard(lsq::polynomial(1), 1);
    shard.add(x, y);
    if (r == 1) shard.forget(0.5);
    if (r == rank) mine = shard;
    all.merge(shard);
  }
  lsq::all_reduce(mine, MPI_COMM_WORLD);
  check(test::error(mine.solve().standard_errors(), all.solve().standard_errors()) < 1e-12,
        "forgetting");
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
  check_refusal(lsq::on_columns({rank == 1 ? 1 : 0}, lsq::linear()), "different columns", 2);
  check_intercommunicator();
  check_forgetting();

  MPI_Finalize();
  return failures > 0 ? 1 : 0;
}
