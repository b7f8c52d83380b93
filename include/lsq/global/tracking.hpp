// Directional forgetting (Kulhavý 1987). With G = XᵀWX and a new row h, the row (h, hᵀθ) is taken
// out of the sums at the weight (1 − keep)/(hᵀG⁻¹h). That leaves θ and rss as they are, and divides
// the variance of hᵀθ by `keep`. What is known apart from hᵀθ stays known.
#pragma once

#include "lsq/global/small/pending.hpp"

namespace lsq::detail {

/// What the rows so far say of a new one.
template <class T>
struct Outlook {
  T leverage = 0;  ///< hᵀG⁻¹h for the row with its weight, or 0 if they do not determine hᵀθ.
  Scratch<DoubleDouble<T>> fitted{};  ///< hᵀθ, in the units of y
  Scratch<DoubleDouble<T>> rss{};     ///< standardized as the sums are
};

template <class T>
LSQ_NOINLINE RunningSums<T> sums_of_row(const Design<T>& design, const Dataset<T>& row) {
  RunningSums<T> sums;
  sums.add_faded(design, row, 1, 0, nullptr);
  return sums;
}

/// The model must have no penalty: only what the rows have put in can be taken out.
template <class T>
LSQ_NOINLINE Outlook<T> outlook_for(const Model<T>& model, NormalEquations<DoubleDouble<T>> centred,
                                    const Dataset<T>& row) {
  using N = DoubleDouble<T>;
  const DesignStructure& structure = model.structure;
  const Index m = structure.columns(), k = structure.responses;
  if (centred.observations == 0) return {};
  const auto sums = with_intercept(model, std::move(centred));
  Scratch<N> z(m);  // the working columns of the row
  T weight = 0;
  {
    auto one = sums_of_row<T>(model, row).release();
    one.move_to(structure, sums.standardization);
    weight = rounded(one.gram(0, 0));
    for (Index j = 0; j < m; ++j) z[j] = one.gram(j, 0) / one.gram(0, 0);
  }
  const auto factor = factorize(model, sums);
  Outlook<T> outlook{0, Scratch<N>(k), sums.squares};
  RowMatrix<N> beta = sums.cross;
  factor.ldlt.solve(beta.data(), k);
  subtract_inner_products(beta, sums.cross, outlook.rss);
  for (Index r = 0; r < k; ++r) {
    const AffineMap<T>& map = sums.standardization.maps[structure.response_variable(r)];
    N value = N(0);
    for (Index j = 0; j < m; ++j) value += z[j] * beta(j, r);
    outlook.fitted[r] = value * N(1 / map.scale) + N(map.centre);
  }

  factor.ldlt.forward(z.data(), 1);
  T variance = 0;
  for (Index j = 0; j < m; ++j) variance += rounded(z[j] * z[j] * factor.ldlt.inverse_pivot[j]);
  for (Index j = structure.implicit_intercept; j < m; ++j) {
    if (factor.ldlt.kept(j)) continue;
    const T explained = 2 * factor.slack(model, sums, j) * std::sqrt(variance);
    if (std::abs(rounded(z[j])) > explained) return outlook;
  }
  if (is_finite(variance * weight)) outlook.leverage = variance * weight;
  return outlook;
}

/// The variance of hᵀθ is divided by the factor λ in any case. Forgetting along h alone would not
/// do: beside an intercept, what it knows of the slopes grows without bound. So a share of λ fades
/// all rows. It is 0 at the leverage 1 − λ, to which a repeated row tends, and 1 for a row that is
/// news.
template <class T>
struct Forgetting {
  T all;       ///< multiplies all sums
  T keep;      ///< the rest of λ, which acts along h
  T replaced;  ///< the weight of the row that is then taken out

  Forgetting(T factor, T leverage) {
    constexpr T least_kept =
        T(1e-8);                   // the weight is rounded, and must not take more than there is
    constexpr T news = T(0.0625);  // off that leverage: the inputs move by a quarter of a deviation
    const T novelty = factor < 1 ? (leverage / (1 - factor) - 1) / news : 1;
    all = std::abs(novelty) < 1 ? std::pow(factor, novelty * novelty) : factor;
    keep = std::max(least_kept, factor / all);
    replaced = keep < 1 ? (1 - keep) * all / leverage : 0;
  }
};

/// A step of `track_stream` in place, for a well-conditioned plane whose standardization stays.
class SmallTracker {
  using T = double;
  using N = DoubleDouble<T>;

 public:
  /// Returns false, and changes nothing, where the general method is needed.
  LSQ_NOINLINE static bool track(const StreamRef<T>& stream, T factor, const Dataset<T>& row,
                                 Bytes& out) {
    const PendingRows<T>& pending = stream.pending;
    if (&out != &stream.sums || pending.count > 0 || pending.decay < 1 || pending.skipped > 0 ||
        !has_room_for_small_fit(2 * sizeof(EarlierSums) / sizeof(T))) {
      return false;
    }
    const InWorkspace<SmallTracker> memory;
    SmallTracker& tracker = *memory;
    Packing::unpack(stream.structure, tracker.fit_.state.structure);
    auto kept = Packing::unpack<RunningSums<T>>(out);
    bool done = false;
    auto step = [&](ColumnStats<T>& stats, NormalEquations<N>& sums, const auto&... /*others*/) {
      if (!tracker.solve(sums, stream.settings.tolerances)) return;
      tracker.read(row);
      const Forgetting<T> forgetting(factor, tracker.leverage());
      if (!tracker.follow(stats, forgetting.all)) return;
      N rss = tracker.fit_.state.squares[0].residual;
      Scratch<N> each_rss;
      each_rss.borrow(&rss, 1);
      kept.fade_residuals(forgetting.keep, each_rss);
      kept.forget(forgetting.all);
      tracker.add_row(forgetting.replaced, sums);
      stats = tracker.stats_;
      done = true;
    };
    kept.for_each_field(step);
    if (done) Packing::pack(kept, out);
    return done;
  }

 private:
  [[nodiscard]] const DesignStructure& structure() const { return fit_.state.structure; }

  bool solve(NormalEquations<N>& sums, const Tolerances<T>& tolerances) {
    constexpr T most_condition = 1e4;  // the leverage is not refined, and loses that much
    const Index first = structure().implicit_intercept;
    auto& maps = sums.standardization.maps;
    const auto centred = [](const AffineMap<T>& map) { return map.centre != 0; };
    if (structure().coefficients > max_small_size || structure().responses > 1 ||
        structure().degree > 1 || !structure().shows_all_predictors() || sums.observations < 1 ||
        sums.standardization.root_unit != 1 ||
        (first > 0 && std::any_of(maps.begin(), maps.end(), centred))) {
      return false;
    }
    fit_.state.standardization.maps.borrow(maps.data(), maps.size());
    fit_.state.observations = sums.observations;
    if (first == 0) fit_.intercept = {0, 1};
    copy_sums(sums, first, 1, earlier_);
    fit_.take_no_rows();
    fit_.system.earlier = &earlier_;
    return fit_.solve({tolerances}) && fit_.solution.condition <= most_condition;
  }

  void read(const Dataset<T>& row) {
    row.read(0, 1, values_, 1);
    z_[0] = N(1);
    for (Index j = 1; j <= structure().columns(); ++j) {
      const Index v = structure().factors[j - 1].variable;
      const AffineMap<T>& map = fit_.state.standardization.maps[v];
      const N centred = N::two_sum(values_[v], -map.centre);
      z_[j] = {centred.hi * map.scale, centred.lo * map.scale};
    }
  }

  /// zᵀG⁻¹z = ‖D^−½·L⁻¹z‖².
  [[nodiscard]] T leverage() const {
    const N* z = z_ + structure().implicit_intercept;
    T total = 0;
    for (Index i = 0; i < fit_.system.size; ++i) {
      T entry = z[i].hi;
      for (Index j = 0; j < i; ++j) entry += fit_.solution.inverse(i, j) * z[j].hi;
      total += entry * entry * fit_.solution.inverse_pivot[i];
    }
    return total;
  }

  /// Adds the row to a faded copy of the stats. Returns whether the standardization suits them.
  bool follow(const ColumnStats<T>& stats, T factor) {
    const Standardization<T>& standardization = fit_.state.standardization;
    const Index count = stats.summaries.size();
    ColumnStats<T> one{1, Scratch<Summary<T>>(count)};
    for (Index v = 0; v < count; ++v) one.summaries[v] = {values_[v], values_[v], values_[v], 0};
    stats_ = stats;
    stats_.root_weight *= std::sqrt(factor);
    stats_.merge(one);
    return adapted(structure(), stats_, standardization) == standardization;
  }

  /// Adds the row (z, y), and takes out the row (z, zᵀβ) at this weight.
  void add_row(T replaced, NormalEquations<N>& sums) const {
    const Index m = structure().columns(), first = structure().implicit_intercept;
    const N y = z_[m], rest = N::two_sum(1, -replaced);
    N fitted = N(0);
    for (Index j = first; j < m && replaced > 0; ++j) {
      const SmallSolution& solution = fit_.solution;
      fitted = mul_add(z_[j], N::two_sum(solution.beta[j - first], solution.correction[j - first]),
                       fitted);
    }
    const N taken = fitted * N(replaced);
    for (Index j = 0; j < m; ++j) axpy(sums.gram.column(j) + j, z_ + j, z_[j] * rest, m - j);
    axpy(sums.cross.data(), z_, y - taken, m);
    sums.squares[0] += y * y - taken * fitted;
    ++sums.observations;
  }

  SmallFit fit_;
  EarlierSums earlier_;
  ColumnStats<T> stats_;
  T values_[max_small_size + 1];  ///< x and y
  N z_[max_small_size + 2];       ///< the working columns of the row, and its response
};

/// out ← the sums of the stream, less what the row replaces, and with the row, which must count.
template <class T>
void track_stream(const StreamRef<T>& stream, T factor, const Dataset<T>& row, Bytes& out) {
  using N = DoubleDouble<T>;
  if constexpr (std::same_as<T, double>) {
    if (SmallTracker::track(stream, factor, row, out)) return;
  }
  const DesignStructure structure = stream.unpacked_structure();
  const Settings<T> plain{stream.settings.tolerances};
  const Model<T> model{{stream.basis, structure}, plain};
  // The sums are made twice, as the workspace has no room for a copy.
  const Outlook<T> outlook = outlook_for(model, stream.all_sums(model).release(), row);
  RunningSums<T> sums = stream.all_sums(model), one = sums_of_row<T>(model, row);
  const auto [all, keep, weight] = Forgetting<T>(factor, outlook.leverage);
  sums.fade_residuals(keep, outlook.rss);
  sums.forget(all);
  sums.merge(structure, one);
  if (keep < 1) {
    auto replaced = std::move(one).release();
    for (Index r = 0; r < structure.responses; ++r) {
      const AffineMap<T>& map = replaced.standardization.maps[structure.response_variable(r)];
      replaced.change_response(r, N(0), (outlook.fitted[r] - N(map.centre)) * N(map.scale));
    }
    sums.take_out(std::move(replaced), weight);
  }
  Packing::pack(sums, out);
}
LSQ_ENTRY_POINT(track_stream<double>);

}  // namespace lsq::detail
