// One fit over rows that are spread across the ranks of an MPI program.
#pragma once

#include <mpi.h>

#include "lsq/detail/push_macros.inc"

#include <cstdint>

#include "lsq/ols.hpp"

namespace lsq {
namespace detail {

/// A private copy of a communicator, so that no message of the caller's is mistaken for one here.
class Channel {
 public:
  explicit Channel(MPI_Comm shared) {
    int between_groups = 0;
    if (shared != MPI_COMM_NULL) check(MPI_Comm_test_inter(shared, &between_groups));
    if (shared == MPI_COMM_NULL || between_groups != 0) {
      fail("all_reduce needs an intracommunicator, such as MPI_COMM_WORLD");
    }
    check(MPI_Comm_dup(shared, &comm_));
    check(MPI_Comm_rank(comm_, &rank_));
    check(MPI_Comm_size(comm_, &size_));
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { MPI_Comm_free(&comm_); }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  void send(int to, Bytes& bytes) const {
    transfer(bytes,
             [&](void* part, int count) { return MPI_Send(part, count, MPI_BYTE, to, 0, comm_); });
  }
  void receive(int from, Bytes& bytes) const {
    transfer(bytes, [&](void* part, int count) {
      return MPI_Recv(part, count, MPI_BYTE, from, 0, comm_, MPI_STATUS_IGNORE);
    });
  }
  void broadcast(Bytes& bytes) const {
    transfer(bytes,
             [&](void* part, int count) { return MPI_Bcast(part, count, MPI_BYTE, 0, comm_); });
  }

  /// Whether all ranks pass the same number. They all get the same answer.
  [[nodiscard]] bool agree_on(std::int64_t number) const {
    std::int64_t largest[] = {number, -number};
    check(MPI_Allreduce(MPI_IN_PLACE, largest, 2, MPI_INT64_T, MPI_MAX, comm_));
    return largest[0] == -largest[1];
  }

 private:
  static void check(int code) {
    if (code != MPI_SUCCESS) fail("MPI failed with error code ", code);
  }

  /// Moves the number of bytes, and then the bytes in parts that an int can count.
  template <class Move>
  static void transfer(Bytes& bytes, const Move& move) {
    constexpr std::size_t most = 1 << 30;
    std::size_t size = bytes.byte_count();
    check(move(&size, sizeof size));
    bytes.resize_bytes(size);
    for (std::size_t done = 0; done < size; done += most) {
      check(move(bytes.bytes() + done, static_cast<int>(std::min(most, size - done))));
    }
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

/// A binomial tree merges the sums into rank 0, in the order of the ranks. All get them, packed.
template <class T>
Scratch<std::byte> sums_of_all_ranks(const Channel& channel, const StreamRef<T>& stream) {
  using Sums = RunningSums<T>;
  const DesignStructure structure = stream.unpacked_structure();
  const Design<T> design{stream.basis, structure};
  Sums all = stream.all_sums(design);
  Scratch<std::byte> bytes;
  bool same_basis = true;
  for (int gap = 1; gap < channel.size() && channel.rank() % gap == 0; gap *= 2) {
    if (channel.rank() % (2 * gap) != 0) {
      Packing::pack(all, bytes);
      channel.send(channel.rank() - gap, bytes);
    } else if (channel.rank() + gap < channel.size()) {
      channel.receive(channel.rank() + gap, bytes);
      auto theirs = Packing::unpack<Sums>(bytes);
      same_basis = same_basis && theirs.has_basis(design);
      all.merge(structure, theirs);
    }
  }
  Packing::pack(all, bytes);
  channel.broadcast(bytes);
  same_basis = same_basis && Packing::unpack<Sums>(bytes).has_basis(design);
  if (!channel.agree_on(same_basis ? 0 : channel.rank() + 1) || !same_basis) {
    fail("all ranks must have the same basis");
  }
  return bytes;
}

}  // namespace detail

/// Gives each rank's accumulator the rows of all, the same to the last bit. Every rank must call
/// it, with the same basis. If they differ it fails on all of them, and changes none.
template <class B, class Scalar, int Responses, int Predictors>
void all_reduce(Accumulator<B, Scalar, Responses, Predictors>& accumulator, MPI_Comm comm) {
  const detail::Channel channel(comm);
  using T = detail::Working<Scalar>;
  using Access = detail::AccumulatorAccess;
  const detail::StreamRef<T> stream = detail::FitAccess::erased(accumulator);
  if (!channel.agree_on(stream.unpacked_structure().signature()) ||
      !channel.agree_on(sizeof(Scalar))) {
    detail::fail("all ranks must have the same basis, predictors and responses");
  }
  const bool fades = Access::fades(accumulator),
             any_fades = !channel.agree_on(fades ? 1 : 0) || fades;
  const detail::Scratch<std::byte> sums = detail::sums_of_all_ranks(channel, stream);
  Access::replace(accumulator, sums,
                  any_fades ? detail::sums_of_all_ranks(channel, Access::twice_faded(accumulator))
                            : detail::Scratch<std::byte>());
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
