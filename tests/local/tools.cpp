// The solver's own sort, selection and neighbour search, against the standard library.
#include "local/awkward.hpp"
#include "lsq/lwr.hpp"
#include "support/catch.hpp"

using namespace test;
namespace local = lsq::detail::local;

TEST_CASE("sorting and selecting agree with std::sort") {
  for (const Index n : {1, 30, 1000, 40000}) {
    std::vector<VectorXd> lists{(300 * Random(1).normal(n)).array().min(700).exp(),
                                VectorXd::Constant(n, 2), 1e-320 * Random(2).uniform(n)};
    for (const Awkward& set : awkward_sets(n, 1, 0.02, 0)) lists.emplace_back(set.x.cwiseAbs());
    for (const VectorXd& values : lists) {
      VectorXd expected = values, keys(n), by_index(n);
      std::sort(expected.begin(), expected.end());
      const auto items = lsq::detail::sorted(values.data(), n);
      for (Index i = 0; i < n; ++i) {
        keys[i] = items[i].key;
        by_index[i] = values[items[i].index];
      }
      CHECK(keys == expected);
      CHECK(by_index == expected);
      for (const Index rank : {Index{1}, n / 2 + 1, n}) {
        for (const double guess : {0.0, values[0]}) {
          MatrixXd room(n + 8, 2);
          room.col(0).head(n) = values;
          CHECK(lsq::detail::select(&room(0, 0), &room(0, 1), n, rank, 1e305, guess, 1.0) ==
                expected[rank - 1]);
        }
      }
    }
  }
}

TEST_CASE("the distance to a neighbour is that of a full search") {
  for (const Index d : {1, 2, 5}) {
    for (const Awkward& set : awkward_sets(700, d, 0.02, 40)) {
      lsq::detail::List<local::DistanceAxis<double>> axes;
      for (Index v = 0; v < d; ++v) axes.push_back({v, 1});
      const local::SortedPoints<double> sites({{set.x.data(), 700, d, 700}}, axes, d == 1, 0);
      const local::SortedPoints<double> queries({{set.queries.data(), 80, d, 80}}, axes, false, 0);
      for (const Index count : {1, 9, 300, 700}) {
        INFO(set.name << ", " << d << " predictors, " << count << " neighbours");
        VectorXd found(80), expected(80);
        for (Index q = 0; q < 80; ++q) {
          VectorXd distances =
              (set.x.rowwise() - set.queries.row(queries.order()[q])).rowwise().norm();
          std::nth_element(distances.begin(), distances.begin() + count - 1, distances.end());
          expected[q] = distances[count - 1];
        }
        for_each_instruction_set([&] {
          local::neighbour_distances(sites, 700, queries.records(), {0, 80}, count, found.data());
          CHECK(error(found, expected) < 1e-14);
        });
      }
    }
  }
}
