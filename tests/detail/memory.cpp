// Buffers, the workspace that they draw on, and packing.
#include "lsq/detail/packing.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {
namespace {

struct Parcel {
  bool flag = false;
  lsq::detail::Scratch<long double> wide;
  Index count = 0;
  lsq::detail::Scratch<int> narrow;

  void for_each_field(auto& visit) { visit(flag, wide, count, narrow); }
};

}  // namespace

TEST_CASE("A buffer keeps its items as it grows, is copied and is moved") {
  using Small = lsq::detail::Buffer<Index, 4>;
  for (const Index size : {3, 40}) {
    Small first;
    for (Index i = 0; i < size; ++i) first.push_back(i);
    const Small copy = first;
    Small moved(100);
    moved = std::move(first);
    REQUIRE(moved.size() == size);
    CHECK(std::equal(copy.begin(), copy.end(), moved.begin()));
    CHECK(copy[size - 1] == size - 1);
  }
}

TEST_CASE("Scratch keeps its items however it shares a workspace, and gives all of it back") {
  using namespace lsq::detail;
  with_workspace<4096>(Heap::avoided, [] {
    Random random(1);
    std::vector<Scratch<int>> buffers(8);
    for (int step = 0; step < 5000; ++step) {
      const int mark = static_cast<int>(8 * random.uniform());
      Scratch<int>& buffer = buffers.data()[mark];
      REQUIRE(std::count(buffer.begin(), buffer.end(), mark) == buffer.size());
      if (random.uniform() < 0.3) buffer = Scratch<int>(1, mark);
      for (double more = 60 * random.uniform(); more > 0; --more) buffer.push_back(mark);
    }
    buffers.clear();
    CHECK(Workspace::room() == 4096);
  });
}

TEST_CASE("What is packed comes back, aligned") {
  using namespace lsq::detail;
  Parcel parcel{true, {3, 0.1L}, 70'000, {5, -2}};
  Scratch<std::byte> bytes;
  Packing::pack(parcel, bytes);
  const auto back = Packing::unpack<Parcel>(bytes);
  CHECK((back.flag && back.count == 70'000));
  CHECK(std::vector(back.wide.begin(), back.wide.end()) == std::vector(3, 0.1L));
  CHECK(std::vector(back.narrow.begin(), back.narrow.end()) == std::vector(5, -2));
  CHECK(reinterpret_cast<std::uintptr_t>(back.wide.data()) % alignof(long double) == 0);
}

}  // namespace test
