#include "harness.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "lsq/detail/simd/dispatch.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr double budget = 0.3;  // seconds spent on the repeats of one call
constexpr int fewest_repeats = 3;

struct Case {
  Suite suite;
  std::string name;
  void (*body)();
};

std::multimap<int, Case>& cases() {
  static std::multimap<int, Case> all;
  return all;
}

int running = 0;  // the number of the case that reports

std::string printed(const char* format, double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), format, value);
  return text.data();
}

std::string three_digits(double value) { return printed(value < 999 ? "%.3g" : "%.0f", value); }

std::string time_text(double seconds) {
  if (std::isnan(seconds)) return "not installed";
  if (seconds < 1e-3) return three_digits(seconds * 1e6) + " µs";
  return seconds < 1 ? three_digits(seconds * 1e3) + " ms" : three_digits(seconds) + " s";
}

std::string error_text(double error) { return std::isnan(error) ? "" : printed("%.0e", error); }

/// Leaves the best time and the value in the file "result". Exits with 3 without the package.
constexpr const char* r_timer = R"(
if (!suppressWarnings(suppressMessages(require(.package, character.only = TRUE)))) quit(status = 3)
eval(.setup)
.times <- c()
while (sum(.times) < .budget || (length(.times) < .repeats && sum(.times) < 2)) {
  invisible(gc())
  .start <- Sys.time()
  .value <- eval(.expression)
  .times <- c(.times, as.double(Sys.time() - .start, units = "secs"))
  if (length(.times) >= 20) break
}
writeBin(c(min(.times), as.double(.value)), "result")
)";

}  // namespace

bool add_case(Suite suite, int number, const char* name, void (*body)()) {
  cases().insert({number, {suite, name, body}});
  return true;
}

void report(const std::string& job, Result ours, const std::string& peer, Result theirs,
            double target) {
  const double ratio = theirs.seconds / ours.seconds;
  std::cout << "| " << running << " | " << job << " | " << time_text(ours.seconds) << " | " << peer
            << " | " << time_text(theirs.seconds) << " | "
            << (std::isnan(ratio) ? "" : three_digits(ratio) + "×") << " | " << target << "×"
            << (ratio < target ? ", missed" : "") << " | " << error_text(ours.error) << " | "
            << error_text(theirs.error) << " |" << std::endl;
}

double least(const std::function<double()>& timing) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(budget);
  double best = timing();
  for (int i = 1; i < fewest_repeats || std::chrono::steady_clock::now() < end; ++i) {
    best = std::min(best, timing());
  }
  return best;
}

RResult time_in_r(const std::string& package, const std::string& expression,
                  const std::vector<std::pair<std::string, MatrixXd>>& inputs,
                  const std::string& setup) {
  const fs::path folder = fs::temp_directory_path() / ("lsq-bench-" + std::to_string(getpid()));
  fs::create_directory(folder);
  std::ofstream script(folder / "script.R");
  for (const auto& [name, values] : inputs) {
    std::ofstream(folder / name, std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), values.size() * Index{sizeof(double)});
    script << name << " <- drop(matrix(readBin('" << name << "', 'double', " << values.size()
           << "), " << values.rows() << "))\n";
  }
  script << ".package <- '" << package << "'; .budget <- " << budget << "; .repeats <- "
         << fewest_repeats << "\n.setup <- quote({" << setup << "})\n.expression <- quote({"
         << expression << "})" << r_timer << std::flush;

  RResult result;
  const char* chosen = std::getenv("LSQ_RSCRIPT");
  std::istringstream programs(chosen != nullptr ? chosen : "Rscript");
  for (std::string program; programs >> program;) {
    constexpr int no_package = 3, no_program = 127;
    const std::string command =
        "cd '" + folder.string() + "' && " + program + " script.R >log 2>&1";
    const int ending = std::system(command.c_str());
    if (WEXITSTATUS(ending) == no_package || WEXITSTATUS(ending) == no_program) continue;
    if (ending != 0) throw std::runtime_error("R failed: see " + (folder / "log").string());
    VectorXd numbers(fs::file_size(folder / "result") / sizeof(double));
    std::ifstream(folder / "result", std::ios::binary)
        .read(reinterpret_cast<char*>(numbers.data()), numbers.size() * Index{sizeof(double)});
    result = {numbers[0], numbers.tail(numbers.size() - 1)};
    break;
  }
  fs::remove_all(folder);
  return result;
}

}  // namespace bench

/// The arguments are those of the script `run`.
int main(int argc, char** argv) try {
  using lsq::detail::InstructionSet;
  const std::map<std::string, InstructionSet> sets{{"--baseline", InstructionSet::baseline},
                                                   {"--avx2", InstructionSet::avx2}};
  auto suite = bench::Suite::table;
  std::vector<std::string> filters;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word == "sweep") {
      suite = bench::Suite::sweep;
    } else if (sets.contains(word)) {
      lsq::detail::instruction_set = std::min(sets.at(word), lsq::detail::widest_instruction_set());
    } else {
      filters.push_back(word);
    }
  }
  for (const auto& entry : bench::cases()) {
    const auto matches = [&](const std::string& filter) {
      const bool is_number = filter.find_first_not_of("0123456789") == std::string::npos;
      return is_number ? filter == std::to_string(entry.first)
                       : entry.second.name.find(filter) != std::string::npos;
    };
    if (entry.second.suite != suite) continue;
    if (!filters.empty() && std::none_of(filters.begin(), filters.end(), matches)) continue;
    bench::running = entry.first;
    entry.second.body();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
