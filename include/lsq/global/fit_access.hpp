// How lsq's own functions reach into a Fit or an Accumulator.
#pragma once

#include <memory>

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

struct FitAccess {
  /// A fit whose `bytes` have yet to be filled.
  template <class F, class B>
  static F with_basis(const B& basis) {
    return F(basis);
  }
  static Bytes& bytes(auto& fit) {
    fit.formula_ = {};
    return fit.lent_ ? *fit.lent_ : fit.own_;
  }
  /// Once the bytes are filled, this makes `predict_at` quick.
  template <class F>
  static void finish(F& fit) {
    fit.formula_ = {};
    fit.formula_.template find<typename F::T>(fit.packed());
  }
  static void lend(auto& fit, std::shared_ptr<Bytes> bytes) { fit.lent_ = std::move(bytes); }
  static auto erased(const auto& object) { return object.erased(); }
};

}  // namespace lsq::detail
