// One fit over rows that are sharded across ranks. Start it with: mpirun -n 4 mpi_shards
#include <iostream>
#include <lsq/mpi.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  // Each rank holds a day's readings, by epoch second, of a clock that gains 2e-6 s a second.
  const double start = 1.7e9, day = 86400;
  const Eigen::ArrayXd time = start + rank * day + Eigen::ArrayXd::LinSpaced(100'000, 0, day);
  const Eigen::ArrayXd offset = 2e-6 * (time - start) + 0.01 * Eigen::ArrayXd::Random(time.size());

  lsq::Accumulator accumulator(lsq::linear(), 1);
  accumulator.add(time, offset);
  lsq::all_reduce(accumulator, MPI_COMM_WORLD);  // now every rank has the sums of all rows

  if (rank == 0) std::cout << accumulator.solve().summary({"time"});
  MPI_Finalize();
}
