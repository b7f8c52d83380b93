// Memory that an Accumulator sets aside and lends to its fits, where those are larger than their
// type holds. So `solve` needs no heap, though the number of predictors is not fixed.
#pragma once

#include <memory>
#include <vector>

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

class SpareMemory {
 public:
  /// Fits that may be alive at once.
  static constexpr int blocks = 4;

  SpareMemory() = default;
  explicit SpareMemory(Index bytes) : bytes_(bytes) {
    for (int i = 0; i < blocks && bytes > 0; ++i) blocks_.push_back(std::make_shared<Block>(bytes));
  }
  SpareMemory(const SpareMemory& other) : SpareMemory(other.bytes_) {}
  SpareMemory(SpareMemory&&) noexcept = default;
  SpareMemory& operator=(const SpareMemory& other) { return *this = SpareMemory(other); }
  SpareMemory& operator=(SpareMemory&&) noexcept = default;
  ~SpareMemory() = default;

  /// A block that no fit holds, or null. Of threads that copy one block at once, at most one sees
  /// itself as the only borrower.
  [[nodiscard]] std::shared_ptr<Bytes> lend() const {
    for (const std::shared_ptr<Bytes>& block : blocks_) {
      std::shared_ptr<Bytes> lent = block;
      if (lent.use_count() > 2) continue;
      return std::shared_ptr<Bytes>(
          lent);  // dropping `lent` orders this after the last borrower's reads
    }
    return nullptr;
  }

 private:
  using Block = Buffer<std::byte, 1>;

  Index bytes_ = 0;
  std::vector<std::shared_ptr<Bytes>> blocks_;
};

}  // namespace lsq::detail
