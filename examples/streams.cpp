// Following a gain that changes: by forgetting old rows, and by a rolling window.
#include <iostream>
#include <lsq/lsq.hpp>

int main() {
  const lsq::Index n = 1000;
  const Eigen::ArrayXd input = Eigen::ArrayXd::Random(n);
  Eigen::ArrayXd output = 2 * input + 0.1 * Eigen::ArrayXd::Random(n);
  output.tail(n / 2) += input.tail(n / 2);  // the gain steps from 2 to 3

  const Eigen::MatrixXd windows = lsq::rolling(lsq::linear(), input, output, 100);

  lsq::Accumulator accumulator(lsq::linear(), 1);
  std::cout << "row\tforgetting\trolling\n";
  for (lsq::Index i = 0; i < n; ++i) {
    accumulator.forget(0.98);  // it remembers about 50 rows, and never uses the heap
    accumulator.add_one(input[i], output[i]);
    if (i % 150 != 100) continue;
    std::cout << i << '\t' << accumulator.solve().coefficients()[1] << "\t\t" << windows(i, 1)
              << '\n';
  }
}
