// Which methods answer the queries of local fits.
#pragma once

#include "lsq/local/open_queries.hpp"

namespace test {

using lsq::detail::local::Census;
using lsq::detail::local::Method;

/// Counts for as long as it lives.
struct RunningCensus : Census {
  RunningCensus() { lsq::detail::local::census = this; }
  RunningCensus(const RunningCensus&) = delete;
  RunningCensus& operator=(const RunningCensus&) = delete;
  ~RunningCensus() { lsq::detail::local::census = nullptr; }

  [[nodiscard]] lsq::Index slow() const {
    return (*this)[Method::extended_window] + (*this)[Method::stiff];
  }
};

}  // namespace test
