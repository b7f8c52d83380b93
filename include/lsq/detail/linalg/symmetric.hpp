// The lower half of a symmetric matrix, dense or banded.
#pragma once

#include "lsq/detail/buffer.hpp"
#include "lsq/detail/linalg/blas.hpp"

namespace lsq::detail {

/// Whether dense columns are stored as whole packs, as a factorisation needs them.
enum class Padding { none, whole_packs };

/// With a band, column 0 is still kept whole, and each other column from its diagonal down for
/// `band` rows.
template <class N>
class SymmetricMatrix {
 public:
  SymmetricMatrix() = default;

  /// The entries of another that lie within `band`.
  LSQ_NOINLINE SymmetricMatrix(const SymmetricMatrix& other, Index band, Padding padding) {
    reset(other.size(), band, padding);
    assign(other);
  }

  /// Takes the entries of another of the same size, where both store them.
  void assign(const SymmetricMatrix& other) {
    for (Index j = 0; j < size_; ++j) {
      std::copy(other.column(j) + j, other.column(j) + std::min(end(j), other.end(j)),
                column(j) + j);
    }
  }

  /// Makes it a matrix of zeros. A band of 0 means dense.
  LSQ_NOINLINE void reset(Index size, Index band = 0, Padding padding = Padding::none) {
    size_ = size;
    band_ = band > 0 && band < size ? band : 0;
    stride_ = banded() ? band_ - 1 : padding == Padding::none ? size : padded_stride(size);
    origin_ = banded() ? size - band_ : 0;
    entries_.assign_zeros(banded() ? size + (size - 1) * band_ : size * stride_);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index band() const { return band_; }
  [[nodiscard]] bool banded() const { return band_ > 0; }
  /// From one entry to the next along a row, past column 0 if banded.
  [[nodiscard]] Index stride() const { return stride_; }

  /// Column j is stored from row j up to end(j); row i from column begin(i), and in column 0.
  [[nodiscard]] Index end(Index j) const {
    return banded() && j > 0 ? std::min(size_, j + band_) : size_;
  }
  [[nodiscard]] Index begin(Index i) const {
    return banded() && i > 0 ? std::max<Index>(1, i - band_ + 1) : 0;
  }

  /// Indexed by the row.
  [[nodiscard]] N* column(Index j) { return entries_.data() + offset(j); }
  [[nodiscard]] const N* column(Index j) const { return entries_.data() + offset(j); }

  /// A stored entry, from either half.
  N& operator()(Index i, Index j) { return column(std::min(i, j))[std::max(i, j)]; }
  const N& operator()(Index i, Index j) const { return column(std::min(i, j))[std::max(i, j)]; }

  void for_each_field(auto& visit) { visit(entries_, size_, band_, stride_, origin_); }

  /// out −= this × in, where both are row-major with `width` columns.
  void subtract_product(N* out, const N* in, Index width) const {
    for (Index j = 0; j < size_; ++j) {
      const Index first = begin(j);
      N* row = out + j * width;
      if (first > 0) gemv_sub(row, width, {in, 0, column(0) + j, 0, 1});
      gemv_sub(row, width, {in + first * width, width, column(first) + j, stride_, j - first});
      gemv_sub(row, width, {in + j * width, width, column(j) + j, 1, end(j) - j});
    }
  }

  /// bᵀ·this·b.
  [[nodiscard]] LSQ_NOINLINE N quadratic_form(const N* b) const {
    Scratch<N> image(size_, N(0));
    subtract_product(image.data(), b, 1);
    N form = N(0);
    gemv_sub(&form, 1, {image.data(), 1, b, 1, size_});
    return form;
  }

 private:
  /// Long columns avoid the multiples of 4 KiB that share a cache set.
  static Index padded_stride(Index size) {
    const Index stride = round_up(size, max_lanes);
    return stride % 128 == 0 ? stride + max_lanes : stride;
  }

  [[nodiscard]] Index offset(Index j) const { return j > 0 ? origin_ + j * stride_ : 0; }

  Scratch<N> entries_;
  Index size_ = 0;
  Index band_ = 0;
  Index stride_ = 0;
  Index origin_ = 0;
};

}  // namespace lsq::detail
