// A local fit without its types: settles the bandwidth and the robustness weights, and answers in
// the user's units and row order.
#pragma once

#include "lsq/local/band_freedom.hpp"
#include "lsq/local/robust.hpp"
#include "lsq/local/search.hpp"

namespace lsq::detail::local {

template <class T>
class LocalFitState {
 public:
  const KernelFunction<T> shape;
  const TrainingData<T> training;

  LSQ_COLD LocalFitState(const Inputs<T>& inputs, KernelFunction<T> kernel,
                         const BandwidthSpec& spec, const LocalOptions& options)
      : shape(std::move(kernel)), training(inputs, shape, spec, options), spec_(spec) {
    if (options.robust_iterations < 0) {
      fail("robust_iterations is ", options.robust_iterations, ", which is negative");
    }
    const auto weights = std::make_shared<const Weights<T>>(training, Range{0, training.y.cols});
    build_smoothers(weights,
                    spec.searched ? Selection<T>(weights, shape, spec).best() : given_reach(),
                    options.robust_iterations);
    if (!spec.searched || robust_.size() != 1 || !robust_[0]->weights().reweighted()) return;
    // Outliers drive the first search to a wide bandwidth, so search again with them weighted down.
    const std::shared_ptr<const Weights<T>> trimmed(robust_[0], &robust_[0]->weights());
    build_smoothers(weights, Selection<T>(trimmed, shape, spec).best(), options.robust_iterations);
  }

  /// A column for each target and response, for the query records or else the rows of the data.
  [[nodiscard]] Answers<T> values(const Columns<T>* queries, Request request) const {
    return collected(queries, request,
                     [&](const Job<T>& job, Answers<T>& answers) { add_centres(job, answers); });
  }

  /// Their standard errors. With `of_new_row`, those of a new observation of weight 1 about them.
  [[nodiscard]] Answers<T> errors(const Columns<T>* queries, Request request,
                                  bool of_new_row = false) const {
    request.variance = true;
    const T own = of_new_row ? 1 / training.weight_scale : 0;
    return collected(queries, request, [&](const Job<T>& job, Answers<T>& answers) {
      Answers<T> out(answers.rows, job.values());
      for (Index column = 0; column < out.cols; ++column) {
        const T scale = noise().scales[job.weights.responses.begin + column % job.responses()];
        const T* variances = answers.col(job.values() + column / job.responses());
        for (Index q = 0; q < out.rows; ++q) {
          const bool aliased = request.target == Request::Target::coefficients && variances[q] == 0;
          out(q, column) = aliased ? not_a_number<T> : scale * std::sqrt(variances[q] + own);
        }
      }
      answers = std::move(out);
    });
  }

  [[nodiscard]] Index rank(const Columns<T>& query) const {
    return (robust_.empty() ? plain_ : robust_[0])->rank(query);
  }

  [[nodiscard]] const Scores<T>& scores() const {
    return *scores_.get([&] { return std::make_unique<const Scores<T>>(*plain_); });
  }

  [[nodiscard]] T score(Criterion criterion, Index r) const {
    const T relative = scores().score(criterion, r),
            unit = training.responses[r].spread / std::sqrt(training.weight_scale);
    return criterion == Criterion::aicc ? std::log(relative) + 2 * std::log(unit)
                                        : relative * unit * unit;
  }

  [[nodiscard]] T sigma(Index r) const {
    return noise().scales[r] / std::sqrt(training.weight_scale);
  }
  [[nodiscard]] T degrees_of_freedom() const { return noise().freedom; }

  /// Those of Student's t in a band. NaN where σ is.
  [[nodiscard]] T band_degrees_of_freedom() const {
    return band_freedom_.get([&] {
      const T delta1 = degrees_of_freedom();
      return delta1 > no_freedom ? band_freedom(*plain_, delta1) : not_a_number<T>;
    });
  }

  /// value(row, column) for each kept row in the caller's order, and `otherwise` for the rest.
  template <class Value>
  [[nodiscard]] Answers<T> by_given_row(Index columns, T otherwise, const Value& value) const {
    const bool skipped = !training.given_rows.empty();
    Answers<T> out(skipped ? training.given_x.rows : training.rows(), columns);
    std::fill_n(out.col(0), out.rows * columns, otherwise);
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < training.rows(); ++i) {
        out(skipped ? training.given_rows[i] : i, j) = value(i, j);
      }
    }
    return out;
  }

  /// A row with a NaN has NaN, and one of weight 0 has 1.
  [[nodiscard]] Answers<T> robustness_weights() const {
    Answers<T> out = by_given_row(training.y.cols, 1, [&](Index i, Index r) {
      return robust_.empty() ? 1 : robust_.data()[r]->weights().robustness(i);
    });
    for (Index r = 0; r < out.cols; ++r) {
      for (const Index i : training.missing_rows) out(i, r) = not_a_number<T>;
    }
    return out;
  }

  [[nodiscard]] Bandwidth bandwidth() const {
    BandwidthSpec spec = spec_;
    spec.searched = false;
    if (reach_.neighbours > 0 && reach_.scale == 1) {
      spec.kind = BandwidthSpec::Kind::neighbours;
      spec.amount = static_cast<double>(reach_.neighbours);
    } else if (spec_.searched) {
      for (const T divisor : training.divisors) {
        spec.widths.push_back(
            static_cast<double>(shape.width(reach_.scale / training.unit * divisor)));
      }
      if (!std::exchange(spec.normalized, false)) spec.widths.resize(1);
    }
    return Bandwidth(spec);
  }

 private:
  static constexpr T no_freedom = T(1e-9);  ///< the error of δ

  /// The estimate of σ for each response, in the solver's weights, and its degrees of freedom.
  struct Noise {
    List<T> scales;
    T freedom;
  };

  [[nodiscard]] LSQ_COLD Radius<T> given_reach() const {
    if (spec_.kind == BandwidthSpec::Kind::widths) return {training.fixed_radius(shape, spec_)};
    const bool widened = spec_.kind == BandwidthSpec::Kind::fraction && spec_.amount > 1;
    return {widened ? std::sqrt(std::min(T(spec_.amount), shape.endless)) : 1,
            spec_.neighbours_among(training.rows())};
  }

  LSQ_COLD void build_smoothers(const std::shared_ptr<const Weights<T>>& weights, Radius<T> reach,
                                int iterations) {
    reach_ = reach;
    plain_ = std::make_shared<Smoother<T>>(weights, shape, reach);
    robust_.clear();
    for (Index r = 0; r < training.y.cols && iterations > 0; ++r) {
      const auto alone =
          training.y.cols == 1
              ? plain_
              : std::make_shared<Smoother<T>>(
                    *plain_, std::make_shared<Weights<T>>(training, Range{r, r + 1}));
      robust_.push_back(reweighted(alone, iterations));
    }
  }

  /// The results for the query records, or else for every row that was given.
  template <class Finish>
  [[nodiscard]] Answers<T> collected(const Columns<T>* queries, Request request,
                                     const Finish& finish) const {
    if (queries != nullptr || training.given_rows.empty())
      return side_by_side(queries, request, finish);
    if (plain_->is_smooth(request)) return side_by_side(&training.given_x, request, finish);
    // The kept rows are sorted already, so only the others go as queries.
    const Answers<T> kept = side_by_side(nullptr, request, finish);
    Answers<T> all = by_given_row(kept.cols, 0, kept);
    const List<Index> others = training.left_out_rows();
    const Columns<T> records = training.given_x.select(others);
    const Answers<T> rest = side_by_side(&records, request, finish);
    for (Index j = 0; j < rest.cols; ++j) {
      for (Index i = 0; i < rest.rows; ++i) all(others[i], j) = rest(i, j);
    }
    return all;
  }

  /// Asks each smoother, lets `finish` turn its answers into results, and puts these side by side.
  template <class Finish>
  [[nodiscard]] Answers<T> side_by_side(const Columns<T>* queries, Request request,
                                        const Finish& finish) const {
    const Index parts = std::max<Index>(std::ssize(robust_), 1);
    Answers<T> all;
    for (Index r = 0; r < parts; ++r) {
      const Smoother<T>& smoother = robust_.empty() ? *plain_ : *robust_.data()[r];
      Answers<T> part =
          queries != nullptr ? smoother.at(*queries, request) : smoother.at_rows(request);
      finish(smoother.job(queries != nullptr ? *queries : training.records, request), part);
      if (parts == 1) return part;
      if (r == 0) all = Answers<T>(part.rows, part.cols * parts);
      for (Index target = 0; target < part.cols; ++target) {
        std::copy_n(part.col(target), part.rows, all.col(target * parts + r));
      }
    }
    return all;
  }

  void add_centres(const Job<T>& job, Answers<T>& values) const {
    const Index rows = values.rows;
    for (Index column = 0; column < values.cols && rows > 0; ++column) {
      const Index target = column / job.responses();
      const T centre = job.weights.centre(column % job.responses());
      const T same = centre * job.constant_share(0, target);
      T* value = values.col(column);
      if (training.model.polynomial) {
        using P = BaselinePack<T>;
        Index q = 0;
        for (; q + P::size <= rows; q += P::size) (P::load(value + q) + same).store(value + q);
        for (; q < rows; ++q) value[q] += same;
      } else {
        for (Index q = 0; q < rows; ++q) value[q] += centre * job.constant_share(q, target);
      }
    }
  }

  /// σ² = Σwr²/δ, where δ = n − 2·tr L + Σᵢⱼ Lᵢⱼ²·wᵢ/wⱼ makes it unbiased.
  [[nodiscard]] const Noise& noise() const {
    return noise_.get([&] {
      const Index k = training.y.cols;
      const Answers<T> answers = plain_->at_rows({.leverage = true, .variance = true});
      Noise made{List<T>(k), 0};
      for (Index i = 0; i < training.rows(); ++i) {
        made.freedom += 1 + training.weight(i) * (answers(i, k) - 2 * answers(i, k + 1));
      }
      for (Index r = 0; r < k; ++r) {
        const T spread = training.responses[r].spread;
        T rss = 0;
        if (robust_.empty() || !robust_.data()[r]->weights().reweighted()) {
          for (Index i = 0; i < training.rows(); ++i) {
            const T residual =
                (training.y(i, r) - training.responses[r].centre - answers(i, r)) / spread;
            rss += training.weight(i) * residual * residual;
          }
        } else {
          const auto pseudo = std::make_shared<Weights<T>>(training, Range{r, r + 1},
                                                           pseudo_values(*robust_.data()[r]));
          rss = Scores<T>(Smoother<T>(*plain_, pseudo)).rss[0];
        }
        made.scales[r] =
            made.freedom > no_freedom ? spread * std::sqrt(rss / made.freedom) : not_a_number<T>;
      }
      return made;
    });
  }

  BandwidthSpec spec_;
  Radius<T> reach_;
  std::shared_ptr<const Smoother<T>> plain_;
  std::vector<std::shared_ptr<const Smoother<T>>> robust_;  ///< one a response, or none
  Lazy<std::unique_ptr<const Scores<T>>> scores_;
  Lazy<Noise> noise_;
  Lazy<T> band_freedom_;
};

}  // namespace lsq::detail::local
