// Times lsq beside a peer and prints the pair as a row of a Markdown table.
//
//   BENCH_CASE(table, 5, "polynomial") {
//     const double ours = bench::best_time([&] { return lsq::ols(basis, x, y); });
//     ...
//     bench::report("a cubic", {ours, our_error}, "Eigen QR", {theirs, its_error}, 30);
//   }
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "lsq/detail/types.hpp"

namespace bench {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using lsq::Index;

/// A time or an error that was not measured.
inline constexpr double none = lsq::detail::not_a_number<double>;

enum class Suite { table, sweep };

/// Cases run in the order of their numbers. A filter selects them by number or by name.
bool add_case(Suite suite, int number, const char* name, void (*body)());

#define BENCH_JOIN(a, b) a##b
#define BENCH_CASE_AT(line, suite, number, name)                                         \
  static void BENCH_JOIN(bench_case_, line)();                                           \
  [[maybe_unused]] static const bool BENCH_JOIN(bench_added_, line) =                    \
      bench::add_case(bench::Suite::suite, number, name, BENCH_JOIN(bench_case_, line)); \
  static void BENCH_JOIN(bench_case_, line)()
#define BENCH_CASE(suite, number, name) BENCH_CASE_AT(__LINE__, suite, number, name)

struct Result {
  double seconds = none;
  double error = none;
};

/// Prints a row. `target` is the least ratio wanted. A peer without a time is "not installed".
void report(const std::string& job, Result ours, const std::string& peer, Result theirs,
            double target = 1);

/// Runs the call in a way that the optimiser can neither drop nor hoist.
template <class Call>
void run(const Call& call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    asm volatile("" : : : "memory");
  } else {
    const auto result = call();
    asm volatile("" : : "r"(&result) : "memory");
  }
}

template <class Call>
double time_once(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  run(call);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least of repeated timings, which go on for a fraction of a second.
double least(const std::function<double()>& timing);

/// Seconds for one call, at best. Calls too short for the clock are timed in batches.
template <class Call>
double best_time(const Call& call) {
  constexpr double shortest_batch = 1e-4;
  Index batch = 1;
  const auto timing = [&] {
    return time_once([&] {
      for (Index i = 0; i < batch; ++i) run(call);
    });
  };
  double first = timing();
  for (; first < shortest_batch; first = timing()) batch *= 2;
  constexpr double too_long_to_repeat = 2;
  return (first > too_long_to_repeat ? first : least(timing)) / static_cast<double>(batch);
}

/// The same, with `prepare` run off the clock before each call: for calls that use up their input.
template <class Prepare, class Call>
double best_time(const Prepare& prepare, const Call& call) {
  return least([&] {
    prepare();
    return time_once(call);
  });
}

struct RResult {
  double seconds = none;  ///< `none` where R or the package is not installed
  VectorXd values;        ///< the expression's value, by `as.double`
};

/// Times an R expression inside R, after `library(package)` and the untimed `setup`. An input of
/// one column is a vector there. LSQ_RSCRIPT lists the Rscripts to try, with spaces between them.
RResult time_in_r(const std::string& package, const std::string& expression,
                  const std::vector<std::pair<std::string, MatrixXd>>& inputs,
                  const std::string& setup = "");

}  // namespace bench
