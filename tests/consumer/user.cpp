// A file that only uses a fit, and so compiles no solver.
#include <lsq/any_fit.hpp>

bool predicts(const lsq::AnyFit& fit, double at, double value) {
  return std::abs(fit.predict_at(at) - value) < 1e-9;
}
