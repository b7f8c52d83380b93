// Constraints on θ or on the curve, as rows nᵀβ = b or nᵀβ ≥ b on the working coefficients. They
// are moved there in extended precision, so that an offset in x or y costs them no digit.
#pragma once

#include "lsq/global/constraint.hpp"
#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/columns.hpp"
#include "lsq/global/solve/back_transform.hpp"

namespace lsq::detail {

template <class T>
class ConstraintRows {
  using N = DoubleDouble<T>;
  using Kind = Statement::Kind;

 public:
  /// Where a row comes from, and what it says if it is about a single coefficient.
  struct Origin {
    Index statement;
    Index part;
    Index column = -1;         ///< the working column of that coefficient
    T factor = 0;              ///< the row reads factor·θ ≥ `given`
    bool homogeneous = false;  ///< whether every constant function, or 0 if none is, meets it
    int shift = 0;             ///< the row is the user's over 2 to this power
  };

  ConstraintRows(const Model<T>& model, const NormalEquations<N>& sums,
                 const BackTransform<N>& back)
      : model_(model),
        sums_(sums),
        back_(back),
        statements_(static_cast<const Statements&>(*model.settings.constraints).all) {
    for (const bool equalities : {true, false}) {
      equalities_ = size();
      for (Index s = 0; const Statement& statement : statements_) add(s++, statement, equalities);
    }
    place_limits();
  }

  /// The same rows for sums that differ only in their responses.
  ConstraintRows(const ConstraintRows& other, const NormalEquations<N>& sums)
      : model_(other.model_),
        sums_(sums),
        back_(other.back_),
        statements_(other.statements_),
        equalities_(other.equalities_),
        origins_(other.origins_),
        normals_(other.normals_),
        limits_(other.limits_) {
    place_limits();
  }

  [[nodiscard]] Index size() const { return origins_.size(); }
  /// So many of the first rows are equalities.
  [[nodiscard]] Index equalities() const { return equalities_; }
  [[nodiscard]] const Origin& origin(Index i) const { return origins_[i]; }

  [[nodiscard]] RowMatrix<N> normals() const {
    RowMatrix<N> all(size(), sums_.columns());
    std::copy(normals_.begin(), normals_.end(), all.data());
    return all;
  }

  struct Limit {
    N working;
    T blur;   ///< the rounding of the user's number, in the units of `working`
    T given;  ///< the user's number
  };
  [[nodiscard]] const Limit& limit(Index i, Index r) const {
    return limits_[i * sums_.responses() + r];
  }

  /// By how much the rows on θ magnify the rounding of β: (offset/spread)^degree for a polynomial.
  [[nodiscard]] T magnification() const {
    const auto on_theta = [](const Statement& statement) {
      return statement.kind != Kind::through;
    };
    T most = 1;
    if (std::none_of(statements_.begin(), statements_.end(), on_theta)) return most;
    for (Index v = 0; v < model_.structure.predictors; ++v) {
      const AffineMap<T>& map = sums_.standardization.maps[v];
      if (map.centre == 0) continue;
      const T degree = model_.structure.variables[v].degree;
      most = std::max(most, std::pow(1 + std::abs(map.centre) * map.scale, degree));
    }
    return most;
  }

  /// Such as "constraint 0 (through) and constraint 1 (bounds, row 2)".
  [[nodiscard]] std::string named(Scratch<Index> rows) const {
    constexpr Index most = 8;
    std::sort(rows.begin(), rows.end());
    std::string text;
    for (Index a = 0; a < std::min(rows.size(), most); ++a) {
      const Origin& from = origins_[rows[a]];
      const Statement& statement = statements_.begin()[from.statement];
      if (a > 0) text += a + 1 < rows.size() ? ", " : " and ";
      text += "constraint " + std::to_string(from.statement) + " (" + statement.name;
      if (statement.kind != Kind::through) text += ", row " + std::to_string(from.part);
      text += ')';
    }
    return rows.size() > most ? text + " and " + std::to_string(rows.size() - most) + " more"
                              : text;
  }

 private:
  /// Adds those rows of a statement that are equalities, or else the others.
  void add(Index s, const Statement& statement, bool equalities) {
    const auto& [kind, name, method, left, right] = statement;
    const Index p = model_.structure.coefficients, k = sums_.responses();
    if (right.cols() > 1 && right.cols() != k) {
      fail(name, " has values for ", right.cols(), " responses but the fit has ", k);
    }
    if (kind == Kind::through && equalities) add_point(s, left, right);
    if (kind == (equalities ? Kind::equal : Kind::at_least)) {
      for (Index i = 0; i < left.rows(); ++i) {
        Scratch<T> a(p), b(k);
        for (Index j = 0; j < p; ++j) a[j] = static_cast<T>(left(i, j));
        for (Index r = 0; r < k; ++r) b[r] = static_cast<T>(right(i, r));
        add_linear({s, i}, a, b);
      }
    }
    for (Index j = 0; j < p && kind == Kind::bounds; ++j) {
      if ((left(j, 0) == right(j, 0)) != equalities) continue;
      add_bound(s, j, 1, static_cast<T>(left(j, 0)));
      if (!equalities) add_bound(s, j, -1, static_cast<T>(right(j, 0)));
    }
    if ((kind == Kind::increasing || kind == Kind::decreasing) && !equalities) {
      add_monotone(s, name, kind == Kind::increasing ? 1 : -1);
    }
  }

  void add_bound(Index s, Index j, T sign, T bound) {
    if (!is_finite(bound)) return;
    Scratch<T> a(model_.structure.coefficients, 0);
    a[j] = sign;
    add_linear({s, j}, a, Scratch<T>(sums_.responses(), sign * bound));
  }

  /// The slope of a spline is a spline in the differences of its coefficients.
  void add_monotone(Index s, const char* name, T sign) {
    if (model_.structure.band == 0) {
      fail(name, "() needs a basis of B-splines alone. For another, state it with at_least(A, b).");
    }
    for (Index j = 0; j + 1 < model_.structure.coefficients; ++j) {
      Scratch<T> a(model_.structure.coefficients, 0);
      a[j] = -sign, a[j + 1] = sign;
      add_linear({s, j}, a, Scratch<T>(sums_.responses(), 0));
    }
  }

  /// aᵀθ = (S·a)ᵀβ, but for the powers of two and the centre of y.
  void add_linear(Origin from, const Scratch<T>& a, const Scratch<T>& b) {
    const Index first = model_.structure.implicit_intercept;
    int shift = 0, terms = 0;  // the largest entry becomes about 1
    for (Index j = 0; j < a.size(); ++j) {
      if (a[j] == 0) continue;
      const int exponent = exponent_of(a[j]) + back_.exponents[j + first];
      shift = ++terms == 1 ? exponent : std::max(shift, exponent);
      from.column = terms == 1 ? j + first : -1, from.factor = a[j];
    }
    Scratch<N> normal(sums_.columns(), N(0));
    for (Index j = 0; j < a.size(); ++j) {
      normal[j + first] = scaled(a[j], back_.exponents[j + first] - shift);
    }
    back_.map.on_columns(normal.data(), 1);
    append(from, normal, b, shift);
  }

  /// The working columns at the point.
  void add_point(Index s, const Table& point, const Table& values) {
    const DesignStructure& structure = model_.structure;
    const Index d = point.cols(), m = sums_.columns();
    Scratch<T> x(d), b(sums_.responses());
    for (Index v = 0; v < d; ++v) x[v] = static_cast<T>(point(0, v));
    for (Index r = 0; r < b.size(); ++r) b[r] = static_cast<T>(values(0, r));
    const Dataset<T> data{make_view<T>("the point of through", x.data(), 1, d, 1, 1)};
    require_predictors(data.x, structure.predictors);
    BlockReader<T> block(model_, data, Checks::none, max_lanes);
    Index position = 0;
    block.next(position, 1);

    Scratch<T> high(m * max_lanes, 0), low(m * max_lanes, 0), norms(m);
    const MatrixView<T> z{high.data(), max_lanes, m, max_lanes};
    const Standardization<T> unweighted{sums_.standardization.maps};
    if (structure.band > 0) {
      spread_band(structure, unweighted, block, z);
    } else {
      make_extended_columns<T>({structure, unweighted, block.values(), z, block.roots(), nullptr,
                                low.data(), norms.data()});
    }
    Scratch<N> normal(m);
    for (Index j = 0; j < m; ++j) normal[j] = N(z(0, j), low[j * max_lanes]);
    append({s, 0}, normal, b, 0);
  }

  void append(Origin from, const Scratch<N>& normal, const Scratch<T>& b, int shift) {
    from.shift = shift;
    from.homogeneous = !sums_.intercept.exists() || rounded(normal[0]) == 0;
    for (const T given : b) {
      limits_.push_back({N(0), 0, given});
      from.homogeneous = from.homogeneous && given == 0;
    }
    normals_.append({normal.begin(), normal.end()});
    origins_.push_back(from);
    require_in_range(size() - 1, rounded(dot(normal.data(), normal.data(), normal.size())));
  }

  /// normalᵀ(β + the centre of y) against b·2^−shift, in the units of each response.
  void place_limits() {
    constexpr T rounding = 4 * epsilon<T>;
    for (Index at = 0, k = sums_.responses(); at < limits_.size(); ++at) {
      const Index i = at / k, v = model_.structure.response_variable(at % k);
      const AffineMap<T>& map = sums_.standardization.maps[v];
      auto& [working, blur, given] = limits_[at];
      const T limit = scaled(given, exponent_of(map.scale) - origins_[i].shift);
      working = N(limit) - normals_[i * sums_.columns()] * N(map.centre * map.scale);
      blur = rounding * std::abs(limit);
      if (origins_[i].column < 0) require_in_range(i, limit * limit);  // a far bound does no harm
    }
  }

  void require_in_range(Index i, T square) const {
    if (is_finite(square)) return;
    fail(named(Scratch<Index>(1, i)), " is not finite, or too large for the units of the data");
  }

  const Model<T>& model_;
  const NormalEquations<N>& sums_;
  const BackTransform<N>& back_;
  const std::vector<Statement>& statements_;
  Index equalities_ = 0;
  Scratch<Origin> origins_;
  Scratch<N> normals_;
  Scratch<Limit> limits_;
};

}  // namespace lsq::detail
