// The records that fits and accumulators share: the working columns, and their centres and scales.
#pragma once

#include "lsq/detail/compiled.hpp"
#include "lsq/export/basis_marks.hpp"
#include "lsq/global/design/standardization.hpp"

namespace lsq::detail {

struct SavedShape {
  Index predictors = 0;
  Index responses = 0;
};

/// Reads d and k, which the length of the text bounds, and checks them against those of a type.
template <class T>
SavedShape read_shape(RecordReader<T>& in, int predictors, int responses) {
  SavedShape shape;
  in.value("predictors", shape.predictors, Allowed::whole(1, in.count("variables")));
  in.value("responses", shape.responses, Allowed::whole(1, in.count("variables")));
  if (responses != Eigen::Dynamic && shape.responses != responses) {
    fail("it was saved with ", shape.responses, " responses, not ", responses,
         ": name them after the scalar, as in load<double, Eigen::Dynamic>");
  }
  if (predictors != Eigen::Dynamic && shape.predictors != predictors) {
    fail("it was saved with ", shape.predictors, " predictors, not ", predictors);
  }
  return shape;
}

/// The structure always comes from the basis. A reader only compares the records with it.
template <class Records, class T>
void design_records(Records& io, const DesignStructure& structure, const BasisMarks<T>& basis) {
  if constexpr (!Records::reads) {
    io.value("predictors", structure.predictors);
    io.value("responses", structure.responses);
  }
  Index columns = structure.coefficients;
  io.value("columns", columns, Allowed::whole(1, max_columns));
  if (columns != structure.coefficients) {
    basis.refuse("it had ", columns, " columns, not ", structure.coefficients);
  }

  Marks<T> band, variables, powers;
  if (structure.band > 0) band.add(static_cast<T>(structure.band));
  for (const Variable& variable : structure.variables) {
    variables.add(static_cast<T>(variable.source));
  }
  for (const MonomialFactor& factor : structure.factors) {
    for (const ShortIndex n : {factor.column, factor.variable, factor.power}) {
      powers.add(static_cast<T>(n));
    }
  }
  const bool added_ones = structure.implicit_intercept != 0;
  if (io.flag("added_ones", added_ones) != added_ones || !band.agree(io, "band") ||
      !variables.agree(io, "variables") || !powers.agree(io, "powers")) {
    basis.refuse("its columns are of another kind");
  }
  if (structure.evaluates()) basis.records(io);
}

template <class Records, class T>
void standardization_records(Records& io, const std::string& prefix,
                             const DesignStructure& structure,
                             Standardization<T>& standardization) {
  using Map = AffineMap<T>;
  const Index count = structure.variables.size();
  io.list(prefix + "centres", standardization.maps, count, Allowed::finite(), &Map::centre);
  io.list(prefix + "scales", standardization.maps, count, Allowed::positive(), &Map::scale);
  io.list(prefix + "chebyshev", standardization.maps, count, Allowed::whole(0, 1), &Map::chebyshev);
  io.value(prefix + "root_weight_scale", standardization.root_unit, Allowed::positive());
}

/// The entries below the diagonal that a SymmetricMatrix of this size and band stores.
inline Index entries_below_diagonal(Index size, Index band) {
  Index count = size - 1;
  for (Index j = 1; j < size; ++j) count += (band > 0 ? std::min(band, size - j) : size - j) - 1;
  return count;
}

}  // namespace lsq::detail
