// One fit over rows that are spread across the ranks of an MPI program.
#pragma once

#include <mpi.h>

#include "lsq/detail/push_macros.inc"

#include <cstdint>

#include "lsq/ols.hpp"

namespace lsq {
namespace detail {

/// Calls transfer(bytes, count) on each part of a stream that is not empty. Sender and receiver
/// make the same calls, as the layout fixes every size.
template <class T, int Size, class Transfer>
void transfer_stream(const DesignStructure<Size>& structure, RunningSums<T, Size>& stream,
                     const Transfer& transfer) {
  const auto send = [&](auto* items, Index count) {
    constexpr Index most = 1 << 24;  // items, whose bytes an int can count
    for (Index done = 0; done < count; done += most) {
      transfer(items + done, static_cast<int>(std::min(most, count - done) * Index{sizeof *items}));
    }
  };
  const auto send_all = [&](auto& buffer, Index count) {
    buffer.resize(count);
    send(buffer.data(), count);
  };
  send(&stream.stats.root_weight, 1);
  if (stream.empty()) return;
  auto& sums = stream.sums;
  if (sums.columns() == 0) sums.clear(structure);
  for (T* number : {&sums.standardization.root_unit, &sums.observations, &sums.log_weights})
    send(number, 1);
  send_all(stream.stats.summaries, structure.variables.size());
  send_all(sums.standardization.maps, structure.variables.size());
  send_all(stream.witness,
           structure.evaluates() ? structure.predictors + structure.coefficients : 0);
  send(sums.gram.data(), sums.gram.stored());
  send(sums.cross.data(), sums.cross.size());
  send(sums.squares.data(), sums.squares.size());
  send(sums.sensitivity.data(), sums.sensitivity.size());
}

/// A private copy of a communicator, so that no message of the caller's is mistaken for one here.
class Channel {
 public:
  explicit Channel(MPI_Comm shared) {
    check(MPI_Comm_dup(shared, &comm_));
    check(MPI_Comm_rank(comm_, &rank_));
    check(MPI_Comm_size(comm_, &size_));
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { MPI_Comm_free(&comm_); }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  void send(int to, const void* bytes, int count) const {
    check(MPI_Send(bytes, count, MPI_BYTE, to, 0, comm_));
  }
  void receive(int from, void* bytes, int count) const {
    check(MPI_Recv(bytes, count, MPI_BYTE, from, 0, comm_, MPI_STATUS_IGNORE));
  }
  void broadcast(void* bytes, int count) const {
    check(MPI_Bcast(bytes, count, MPI_BYTE, 0, comm_));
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

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace detail

/// Gives each rank's accumulator the rows of all, the same to the last bit. Every rank must call
/// it, with the same basis. If they differ it fails on all of them, and changes none.
template <class B, class Scalar, int Responses, int Predictors>
void all_reduce(Accumulator<B, Scalar, Responses, Predictors>& accumulator, MPI_Comm comm) {
  const detail::Channel channel(comm);
  const auto design = accumulator.design();
  const auto& structure = design.structure;
  for (const Index number :
       {structure.predictors, structure.responses, structure.coefficients, structure.band,
        structure.factors.size(), structure.variables.size(), Index{sizeof(Scalar)}}) {
    if (!channel.agree_on(number)) {
      detail::fail("all ranks must have the same basis, predictors and responses");
    }
  }

  // A binomial tree merges the streams into rank 0, in the order of the ranks.
  auto all = accumulator.stream();
  bool same_basis = true;
  for (int gap = 1; gap < channel.size() && channel.rank() % gap == 0; gap *= 2) {
    if (channel.rank() % (2 * gap) != 0) {
      detail::transfer_stream(structure, all, [&](void* bytes, int count) {
        channel.send(channel.rank() - gap, bytes, count);
      });
    } else if (channel.rank() + gap < channel.size()) {
      decltype(all) theirs;
      detail::transfer_stream(structure, theirs, [&](void* bytes, int count) {
        channel.receive(channel.rank() + gap, bytes, count);
      });
      same_basis = same_basis && theirs.fits(design);
      all.merge(structure, theirs);
    }
  }
  detail::transfer_stream(structure, all,
                          [&](void* bytes, int count) { channel.broadcast(bytes, count); });
  same_basis = same_basis && all.fits(design);
  if (!channel.agree_on(same_basis ? 0 : channel.rank() + 1) || !same_basis) {
    detail::fail("all ranks must have the same basis");
  }
  accumulator.replace(std::move(all));
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
