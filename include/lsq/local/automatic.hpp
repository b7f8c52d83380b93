// The default bandwidth.
#pragma once

#include "lsq/local/automatic/choice.hpp"

namespace lsq {

/// The default. For a Gaussian polynomial in one predictor it is a width that grows where rows are
/// sparse, and else a width for each predictor. Unless a basis is named it picks the degree too.
/// (It is a template so that it is compiled on use.)
template <std::same_as<double> T = double>
[[nodiscard]] Bandwidth automatic() {
  return Bandwidth(detail::local::BandwidthSpec{.choose = detail::local::automatic_choice<T>});
}

}  // namespace lsq
