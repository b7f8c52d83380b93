// The default bandwidth.
#pragma once

#include "lsq/local/search.hpp"

namespace lsq {

/// The default: `cross_validated()`, unless AICc shows that a few isolated rows, which only a wide
/// kernel predicts, have cost the curve elsewhere. Then it is the bandwidth of AICc.
template <std::same_as<double> T = double>
[[nodiscard]] Bandwidth automatic() {
  detail::local::BandwidthSpec spec = cross_validated<T>().spec();
  spec.guarded = true;
  return Bandwidth(spec);
}

}  // namespace lsq
