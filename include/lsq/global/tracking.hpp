// Directional forgetting (Kulhavý 1987). With G = XᵀWX and a new row h, the row (h, hᵀθ) is taken
// out of the sums at the weight (1 − keep)/(hᵀG⁻¹h). That leaves θ and rss as they are, and divides
// the variance of hᵀθ by `keep`. What is known apart from hᵀθ stays known.
#pragma once

#include "lsq/global/stream.hpp"

namespace lsq::detail {

/// What the rows so far say of a new one.
template <class T>
struct Outlook {
  T leverage = 0;  ///< hᵀG⁻¹h for the row with its weight, or 0 if they do not determine hᵀθ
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

/// out ← the sums of the stream, less what the row replaces, and with the row, which must count.
///
/// The variance of hᵀθ is divided by the factor λ in any case. Forgetting along h alone would not
/// do: beside an intercept, what it knows of the slopes grows without bound. So a share of λ fades
/// all rows. It is 0 at the leverage 1 − λ, to which a repeated row tends, and 1 for a row that is
/// news.
template <class T>
void track_stream(const StreamRef<T>& stream, T factor, const Dataset<T>& row, Bytes& out) {
  using N = DoubleDouble<T>;
  constexpr T least_kept = T(1e-8);  // the weight is rounded, and must not take more than there is
  constexpr T news = T(0.0625);  // off that leverage: the inputs move by a quarter of a deviation
  const DesignStructure structure = stream.unpacked_structure();
  const Settings<T> plain{stream.settings.tolerances};
  const Model<T> model{{stream.basis, structure}, plain};
  // The sums are made twice, as the workspace has no room for a copy.
  const Outlook<T> outlook = outlook_for(model, stream.all_sums(model).release(), row);
  RunningSums<T> sums = stream.all_sums(model), one = sums_of_row<T>(model, row);
  const T novelty = factor < 1 ? (outlook.leverage / (1 - factor) - 1) / news : 1;
  const T all = std::abs(novelty) < 1 ? std::pow(factor, novelty * novelty) : factor;
  const T keep = std::max(least_kept, factor / all);
  sums.fade_residuals(keep, outlook.rss);
  sums.forget(all);
  sums.merge(structure, one);
  if (keep < 1) {
    auto replaced = std::move(one).release();
    for (Index r = 0; r < structure.responses; ++r) {
      const AffineMap<T>& map = replaced.standardization.maps[structure.response_variable(r)];
      replaced.change_response(r, N(0), (outlook.fitted[r] - N(map.centre)) * N(map.scale));
    }
    sums.take_out(std::move(replaced), (1 - keep) * all / outlook.leverage);
  }
  Packing::pack(sums, out);
}
LSQ_ENTRY_POINT(track_stream<double>);

}  // namespace lsq::detail
