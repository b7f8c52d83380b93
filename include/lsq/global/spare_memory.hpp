// Memory that an Accumulator sets aside and lends to its fits, where those are larger than their
// type holds. So `solve` needs no heap, though the number of predictors is not fixed.
#pragma once

#include <memory>

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

class SpareMemory {
 public:
  /// Fits that may be alive at once.
  static constexpr int blocks = 4;

  SpareMemory() = default;
  explicit SpareMemory(Index bytes) {
    if (bytes == 0) return;
    pool_ = std::make_unique<Pool>();
    pool_->bytes = bytes;
    for (auto& block : pool_->memory) block = std::make_shared<Block>(bytes);
  }
  SpareMemory(const SpareMemory& other) : SpareMemory(other.pool_ ? other.pool_->bytes : 0) {}
  SpareMemory(SpareMemory&&) noexcept = default;
  SpareMemory& operator=(const SpareMemory& other) { return *this = SpareMemory(other); }
  SpareMemory& operator=(SpareMemory&&) noexcept = default;
  ~SpareMemory() = default;

  /// A block that no fit holds, or null. Of threads that copy one block at once, at most one sees
  /// itself as the only borrower.
  [[nodiscard]] std::shared_ptr<Bytes> lend() const {
    if (!pool_) return nullptr;
    for (const std::shared_ptr<Bytes>& block : pool_->memory) {
      std::shared_ptr<Bytes> lent = block;
      if (lent.use_count() > 2) continue;
      return std::shared_ptr<Bytes>(
          lent);  // dropping `lent` orders this after the last borrower's reads
    }
    return nullptr;
  }

 private:
  using Block = Buffer<std::byte, 1>;

  struct Pool {
    Index bytes = 0;
    std::shared_ptr<Bytes> memory[blocks];
  };

  std::unique_ptr<Pool> pool_;
};

}  // namespace lsq::detail
