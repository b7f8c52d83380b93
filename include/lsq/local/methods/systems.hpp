// The normal equations of a few queries, solved side by side, each with a bound on its error.
#pragma once

#include "lsq/local/methods/double_double_packs.hpp"
#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

/// Queries a batch. Every row of numbers below has an entry for each.
inline constexpr Index batch_size = 32;

/// N is T, or Extended<T> for a second try.
template <class T, class N = T>
class LocalSystems {
 public:
  /// The error of a sum, relative to the sum of the sizes of its terms.
  static constexpr T unit_roundoff = 2 * epsilon<T> * (is_double_double<N> ? 8 * epsilon<T> : 1);
  /// What the bound on a result must stay under: 2e-11 in double, where 1e-10 is promised.
  static constexpr T tolerance = 90000 * epsilon<T>;

  ExpansionCentre<T> centre;
  T log_scale = 0;  ///< every weight is multiplied by e^scale

  explicit LocalSystems(const Job<T>& job)
      : centre(job.model()),
        job_(job),
        p_(job.model().active.size()),
        size_(job.model().monomials.size()),
        sum_rows_(job.summands() + size_ + (job.request.variance ? job.summands(2) + size_ : 0)),
        memory_((sum_rows_ + job.targets() * size_ + job.outputs()) * batch_size +
                (p_ * p_ + (4 + job.responses()) * p_ + job.responses()) * max_lanes),
        bounds_(size_) {}

  /// Σ Kᵖ·summand over the rows.
  [[nodiscard]] N* sums(int power, Index summand = 0) const {
    return memory_.data() + ((power == 1 ? 0 : job_.summands() + size_) + summand) * batch_size;
  }

  /// How much larger than Σ Kᵖ·w·(monomial j)² the terms were that went into it, with any error of
  /// method counted in units of unit_roundoff.
  [[nodiscard]] N* error_terms(int power, Index j) const {
    return sums(power, job_.summands(power) + j);
  }

  /// For queries at u from the nearest point, rescales weights that would underflow. False where
  /// that is so far that the exponents would lose their digits.
  bool rescale_for(T u) {
    constexpr T harmless = 200, deepest = 4000;
    const T neg_log_kernel = job_.shape.decays() ? job_.shape.neg_log_kernel(u) : 0;
    log_scale = neg_log_kernel > harmless ? neg_log_kernel : 0;
    return neg_log_kernel <= (job_.request.leverage ? harmless : deepest);
  }

  void start(Group group) {
    group_ = group;
    std::fill_n(memory_.data(), sum_rows_ * batch_size, N(0));
  }

  [[nodiscard]] Group group() const { return group_; }
  [[nodiscard]] Index count() const { return std::ssize(group_); }

  /// Allows for rows left out: `weight` in all, at u ≥ cutoff, and `reach` from the centre.
  void add_tail_error(T weight, T cutoff, T reach) {
    add_error_within(weight, std::exp(log_scale - job_.shape.neg_log_kernel(cutoff)), reach);
  }

  /// Allows for an error of weight·kernelᵖ in all, at rows within `reach` of the centre.
  void add_error_within(T weight, T kernel, T reach) {
    centre.bounds(reach, bounds_.data());
    for (int power = 1; power <= job_.powers(); ++power) {
      weight *= kernel;
      for (Index j = 0; j < size_; ++j)
        add_error(power, j, weight * bounds_[j] * bounds_[j] / unit_roundoff);
    }
  }

  void add_error(int power, Index j, T size) {
    N* row = error_terms(power, j);
    for (Index i = 0; i < batch_size; ++i) row[i] += N(size);
  }

  /// Stores the answers that are within the tolerance, and appends the other queries to `failed`.
  void finish(List<Index>& failed) {
    for (Index target = 0; target < job_.targets(); ++target) {
      job_.target_rows(centre, group_, target, targets(target), batch_size);
      for (Index j = 0; j < size_; ++j) {
        std::fill(targets(target) + j * batch_size + count(),
                  targets(target) + j * batch_size + round_up(count(), max_lanes), N(0));
      }
    }
    const std::uint64_t passed = run_on<Solve, N>(*this);
    const Index* query = group_.data();
    for (Index output = 0; output < job_.outputs(); ++output) {
      const N* found = results(output);
      for (Index i = 0; i < count(); ++i) job_.answer(query[i], output) = rounded(found[i]);
    }
    if (std::countr_one(passed) >= count()) return;
    for (Index i = 0; i < count(); ++i) {
      if ((passed >> i & 1U) == 0) failed.push_back(query[i]);
    }
  }

 private:
  [[nodiscard]] N* targets(Index target) const {
    return memory_.data() + (sum_rows_ + target * size_) * batch_size;
  }
  [[nodiscard]] N* results(Index output) const {
    return targets(job_.targets()) + output * batch_size;
  }

  /// With G = XᵀWX, β = G⁻¹XᵀWy and a = G⁻¹r, errors of unit_roundoff·sᵢsⱼ in Gᵢⱼ move rᵀβ by at
  /// most unit_roundoff·(Σ|aᵢ|sᵢ)(Σ|βⱼ|sⱼ + s₀·spread), where sⱼ² is the size of the terms of Gⱼⱼ.
  template <class P>
  class Lanes {
   public:
    LSQ_INLINE Lanes(const LocalSystems& batch, Index lane)
        : batch_(batch),
          job_(batch.job_),
          p_(batch.p_),
          active_(job_.model().active.data()),
          lane_(lane),
          factor_(reinterpret_cast<P*>(batch.results(job_.outputs()))),
          sizes_(factor_ + p_ * p_),
          a_(sizes_ + p_),
          scratch_(a_ + p_),
          betas_(scratch_ + p_) {}

    /// Returns a bit for each lane that passed.
    LSQ_INLINE unsigned solve() {
      factorise();
      const Index k = job_.responses();
      P* beta_sizes = betas_ + k * p_;
      const P root_weight = size(1, 0);
      for (Index r = 0; r < k; ++r) {
        const P total = substitute(batch_.sums(1, job_.response_summand(r)), betas_ + r * p_);
        beta_sizes[r] = mul_add(root_weight, constant(job_.weights.spread(r)), total);
      }
      for (Index target = 0; target < job_.targets(); ++target) {
        const N* row = batch_.targets(target);
        const P a_size = substitute(row, a_);
        P unit = constant(job_.unit(batch_.centre));
        for (Index j = 0; j < p_ && job_.unit(batch_.centre) == 0; ++j) unit += abs(entry(row, j));
        for (Index r = 0; r < k; ++r) {
          const P value = dot(row, betas_ + r * p_);
          accept(target * k + r, value, a_size * beta_sizes[r],
                 mul_add(unit, constant(job_.weights.spread(r)), abs(value)));
        }
        if (job_.request.variance) variance(job_.values() + target);
        if (job_.request.leverage) {
          const P leverage = dot(row, a_);
          accept(job_.outputs() - 1, leverage * constant(job_.shape.at_zero), a_size * a_size,
                 leverage * constant(loose));
        }
      }
      return passed_;
    }

   private:
    /// The bound on a variance or a leverage squares one that already is pessimistic.
    static constexpr T loose = 10;

    LSQ_INLINE static P constant(T x) { return P(N(x)); }
    LSQ_INLINE P entry(const N* rows, Index j) const {
      return P::load(rows + active_[j] * batch_size + lane_);
    }
    LSQ_INLINE P gram(int power, Index i, Index j) const {
      return P::load(batch_.sums(power, job_.model().monomials.product(i, j)) + lane_);
    }
    LSQ_INLINE P size(int power, Index j) const {
      return sqrt(abs(gram(power, j, j)) + P::load(batch_.error_terms(power, j) + lane_));
    }
    LSQ_INLINE P dot(const N* row, const P* x) const {
      P total = constant(0);
      for (Index j = 0; j < p_; ++j) total = mul_add(entry(row, j), x[j], total);
      return total;
    }

    /// G = L·D·Lᵀ, with 1/D on the diagonal.
    LSQ_INLINE void factorise() {
      constexpr T clear = 1000 * unit_roundoff;  // a pivot must stand this far above its own error
      constexpr T smallest = T(1e-250);          // and above what underflow may have lost
      for (Index j = 0; j < p_; ++j) {
        P* row = factor_ + j * p_;
        P pivot = gram(1, active_[j], active_[j]);
        for (Index i = 0; i < j; ++i) {
          P x = gram(1, active_[i], active_[j]);
          for (Index l = 0; l < i; ++l) x -= scratch_[l] * factor_[i * p_ + l];
          scratch_[i] = x;
          row[i] = x * factor_[i * p_ + i];
          pivot -= x * row[i];
        }
        sizes_[j] = size(1, active_[j]);
        P least = mul_add(sizes_[j] * constant(clear), sizes_[j], constant(smallest));
        const Monomial& monomial = job_.model().monomials[active_[j]];
        if (monomial.degree == 1 && !job_.model().is_curve()) {
          const T noise = batch_.centre[monomial.feature].noise;
          least = mul_add(gram(1, 0, 0), constant(4 * noise * noise), least);
        }
        row[j] = constant(1) / max(pivot, least);
        unsigned sound = less_bits(least, pivot);
        if (!job_.model().polynomial && !job_.shape.decays()) {
          // Leaves out a column that is zero all over a window with weight, as a far spline is.
          // A target that asks for such a column is not determined.
          P trace = sizes_[j] + abs(gram(1, 0, active_[j]));
          for (Index target = 0; target < job_.targets(); ++target) {
            trace += abs(entry(batch_.targets(target), j));
          }
          const P none = constant(std::numeric_limits<T>::min());
          sound |= less_bits(trace, none) & less_bits(constant(smallest), gram(1, 0, 0));
          row[j] = if_less(trace, none, constant(0), row[j]);
        }
        passed_ &= sound;
      }
    }

    /// x = G⁻¹b. Returns Σ|xⱼ|sⱼ.
    LSQ_INLINE P substitute(const N* b, P* x) const {
      for (Index j = 0; j < p_; ++j) {
        P rest = entry(b, j);
        for (Index i = 0; i < j; ++i) rest -= factor_[j * p_ + i] * x[i];
        x[j] = rest;
      }
      P total = constant(0);
      for (Index j = p_ - 1; j >= 0; --j) {
        P rest = x[j] * factor_[j * p_ + j];
        for (Index i = j + 1; i < p_; ++i) rest -= factor_[i * p_ + j] * x[i];
        x[j] = rest;
        total = mul_add(abs(rest), sizes_[j], total);
      }
      return total;
    }

    /// aᵀ(XᵀK²wX)a.
    LSQ_INLINE void variance(Index output) {
      P total = constant(0), a_size = total;
      for (Index j = 0; j < p_; ++j) {
        P inner = constant(0);
        for (Index i = 0; i < p_; ++i) {
          inner = mul_add(gram(2, active_[i], active_[j]), a_[i], inner);
        }
        total = mul_add(inner, a_[j], total);
        a_size = mul_add(abs(a_[j]), size(2, active_[j]), a_size);
      }
      passed_ &= less_bits(constant(T(1e-250)), gram(2, 0, 0));
      accept(output, total, a_size * a_size, total * constant(loose));
    }

    LSQ_INLINE void accept(Index output, const P& result, const P& amplified, const P& scale) {
      result.store(batch_.results(output) + lane_);
      const P allowed =
          mul_add(scale, constant(tolerance), constant(std::numeric_limits<T>::min()));
      passed_ &= less_bits(amplified * constant(unit_roundoff), allowed);
    }

    const LocalSystems& batch_;
    const Job<T>& job_;
    Index p_;
    const Index* active_;
    Index lane_;
    P *factor_, *sizes_, *a_, *scratch_, *betas_;
    unsigned passed_ = (1U << P::size) - 1;
  };

  struct Solve {
    template <class P>
    LSQ_INLINE static std::uint64_t run(const LocalSystems& batch) {
      std::uint64_t passed = 0;
      for (Index lane = 0; lane < batch.count(); lane += P::size) {
        passed |= std::uint64_t{Lanes<P>(batch, lane).solve()} << lane;
      }
      return passed;
    }
  };

  const Job<T>& job_;
  Index p_, size_, sum_rows_;
  Array<N, 1024> memory_;
  List<T> bounds_;
  Group group_;
};

}  // namespace lsq::detail::local
