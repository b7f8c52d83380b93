// The records of an Accumulator: its options, its sums, and the rows that wait to be summed.
#pragma once

#include "lsq/export/saved_design.hpp"
#include "lsq/global/constraint.hpp"
#include "lsq/global/options.hpp"
#include "lsq/global/stream.hpp"

namespace lsq::detail {

/// For each constraint its kind, and then both of its tables: rows, columns and entries.
template <class T>
Marks<T> constraint_marks(const ConstraintSet* constraints) {
  using Kind = Statement::Kind;
  constexpr Kind kinds[] = {Kind::through, Kind::equal,      Kind::at_least,
                            Kind::bounds,  Kind::increasing, Kind::decreasing};
  Marks<T> marks;
  if (constraints == nullptr) return marks;
  for (const Statement& statement : static_cast<const Statements*>(constraints)->all) {
    marks.add(
        static_cast<T>(std::find(std::begin(kinds), std::end(kinds), statement.kind) - kinds));
    for (const Table* table : {&statement.left, &statement.right}) {
      marks.add(static_cast<T>(table->rows())), marks.add(static_cast<T>(table->cols()));
      for (Index at = 0; at < table->rows() * table->cols(); ++at) {
        marks.add_rounded({(*table)(at % table->rows(), at / table->rows())});
      }
    }
  }
  return marks;
}

/// The options without an owning Eigen type. Those that bring their own code must be given again.
template <class T>
struct SavedOptions {
  double ridge;
  Scratch<double> penalty;
  bool known_variance;
  bool skip_missing;
  bool reml;
  const ConstraintSet* constraints;

  explicit SavedOptions(const Options& options)
      : ridge(options.ridge),
        known_variance(options.known_variance),
        skip_missing(options.skip_missing),
        reml(options.choose_penalty.method != nullptr),
        constraints(options.constraints.get()) {
    penalty.append({options.penalty.data(), static_cast<std::size_t>(options.penalty.size())});
  }

  template <class Records>
  void records(Records& io, Index p) {
    io.value("ridge", ridge, Allowed::not_negative());
    io.list("penalty", penalty, io.has("penalty", true) ? p * p : 0, Allowed::finite());
    known_variance = io.flag("known_variance", known_variance);
    skip_missing = io.flag("skip_missing", skip_missing);
    if (io.flag("reml", reml) != reml) {
      fail("the accumulator was saved ", reml ? "without" : "with",
           " {.choose_penalty = reml()}, and must be loaded so");
    }
    if (!constraint_marks<T>(constraints).agree(io, "constraints")) {
      fail(
          "the accumulator was saved with other constraints: give load_accumulator the same "
          "{.constraints = ...}");
    }
  }

  /// The saved options. One that is given too, and is not the default, must be the same.
  [[nodiscard]] Options completing(Options given, Index p) const {
    const SavedOptions mine(given);
    const auto require = [](bool same, const char* option) {
      if (!same) fail("the accumulator was saved with another value of ", option);
    };
    Marks<double> entries;
    if (!mine.penalty.empty()) entries.add_rounded<double>(mine.penalty);
    require(mine.penalty.empty() || entries.match(penalty), "penalty");
    require(mine.ridge == 0 || mine.ridge == ridge, "ridge");
    require(known_variance || !mine.known_variance, "known_variance");
    require(skip_missing || !mine.skip_missing, "skip_missing");
    given.ridge = ridge, given.known_variance = known_variance, given.skip_missing = skip_missing;
    if (!penalty.empty()) given.penalty = Eigen::Map<const Eigen::MatrixXd>(penalty.data(), p, p);
    return given;
  }
};

/// Each sum is two numbers, of which the second is what rounding took from the first.
template <class Records, class T>
void product_records(Records& io, const std::string& prefix, const DesignStructure& structure,
                     NormalEquations<DoubleDouble<T>>& sums) {
  using N = DoubleDouble<T>;
  const Index m = structure.columns(), k = structure.responses;
  const std::int64_t count =
      m + entries_below_diagonal(m, structure.band) + (std::int64_t{m} + 1) * k;
  const auto for_each_sum = [&](const auto& visit) {
    for (Index j = 0; j < m; ++j) {
      std::for_each(&sums.gram(j, j), sums.gram.column(j) + sums.gram.end(j), visit);
    }
    std::for_each(sums.cross.data(), sums.cross.row(m), visit);
    std::for_each(sums.squares.begin(), sums.squares.end(), visit);
  };
  Scratch<N> all;
  if constexpr (!Records::reads) for_each_sum([&](const N& sum) { all.push_back(sum); });
  io.list(prefix + "sums", all, count, {}, &N::hi);
  io.list(prefix + "sums_low", all, count, {}, &N::lo);
  if constexpr (Records::reads) {
    sums.clear(structure);
    const N* next = all.data();
    for_each_sum([&](N& sum) { sum = *next++; });
  }
  io.list(prefix + "sensitivities", sums.sensitivity, m);
  io.value(prefix + "observations", sums.observations, Allowed::positive());
  io.value(prefix + "log_weights", sums.log_weights);
}

/// A row of the data with the columns of the basis there, which a reader's basis must give too.
template <class Records, class T>
void sample_record(Records& io, const std::string& name, const ProbedBasis<T>& basis,
                   Scratch<T>& sample) {
  if (!io.has(name, !sample.empty())) return;
  io.list(name, sample, basis.predictors + basis.size, Allowed::finite());
  if constexpr (Records::reads) {
    Scratch<T> point = sample;
    point.resize(basis.predictors);
    Marks<T> marks;
    basis.mark(point, marks);
    if (!marks.match({&sample[basis.predictors], sample.end()})) {
      BasisMarks<T>::refuse("its functions have other values at a row of the data");
    }
  }
}

template <class Records, class T>
void sums_records(Records& io, const std::string& prefix, const DesignStructure& structure,
                  const BasisMarks<T>& basis, RunningSums<T>& running) {
  const auto fields = [&](ColumnStats<T>& stats, auto& sums, Scratch<T>& sample, T& skipped) {
    io.value(prefix + "skipped", skipped, Allowed::not_negative());
    io.value(prefix + "root_weight", stats.root_weight, Allowed::not_negative());
    if (stats.root_weight == 0) return;
    const Index count = structure.variables.size();
    io.list(prefix + "minima", stats.summaries, count, Allowed::finite(), &Summary<T>::low);
    io.list(prefix + "maxima", stats.summaries, count, Allowed::finite(), &Summary<T>::high);
    io.list(prefix + "means", stats.summaries, count, Allowed::finite(), &Summary<T>::mean);
    io.list(prefix + "deviations", stats.summaries, count, {}, &Summary<T>::deviation);
    standardization_records(io, prefix, structure, sums.standardization);
    product_records(io, prefix, structure, sums);
    if (structure.evaluates()) sample_record(io, prefix + "sample", basis.whole(), sample);
  };
  running.for_each_field(fields);
}

/// `values` has the layout of `StreamRef::pending_values`.
template <class Records, class T>
void pending_records(Records& io, const DesignStructure& structure, bool faded,
                     PendingRows<T>& pending,
                     std::conditional_t<Records::reads, T, const T>* values) {
  constexpr Index capacity = PendingRows<T>::capacity, half = capacity / 2;
  static_assert(capacity >= 40, "format 1 holds up to 40 pending rows, or 20 that fade");
  io.value("pending_decay", pending.decay, Allowed::positive());
  io.value("pending_skipped", pending.skipped, Allowed::not_negative());
  io.value("pending_observations", pending.observations, Allowed::not_negative());
  io.value("pending_log_weights", pending.log_weights);
  pending.weighted = io.flag("pending_weighted", pending.weighted);
  io.value("pending_count", pending.count, Allowed::whole(0, faded ? half : capacity));

  const Index count = pending.count, inputs = structure.predictors + structure.responses;
  const auto columns = [&](const char* name, auto* first, Index width, Allowed allowed) {
    Scratch<T> all;
    if constexpr (Records::reads) {
      io.list(name, all, count * width, allowed);
      for (Index c = 0; c < width; ++c) {
        std::copy_n(all.data() + c * count, count, first + c * capacity);
      }
    } else {
      for (Index c = 0; c < width; ++c) {
        all.append({first + c * capacity, static_cast<std::size_t>(count)});
      }
      io.list(name, all, count * width);
    }
  };
  columns("pending_rows", values, inputs, Allowed::finite());
  columns("pending_weights", values + inputs * capacity, 1, Allowed::not_negative());
  if (!faded) return;
  columns("twice_pending_weights", values + inputs * capacity + half, 1, Allowed::not_negative());
  if constexpr (Records::reads) {
    for (Index c = 0; c < inputs; ++c) {
      std::copy_n(values + c * capacity, count, values + c * capacity + half);
    }
  }
}

/// The rows of an accumulator. `twice_faded` is empty unless it fades.
template <class T>
struct StreamRows {
  Bytes& sums;
  Bytes& twice_faded;
  PendingRows<T>& pending;
  T* pending_values;
};

template <class T>
void write_stream(std::ostream& to, ObjectKind kind, const StreamRef<T>& stream,
                  const Bytes* twice_faded, SavedOptions<T> options, const BasisMarks<T>& basis) {
  RecordWriter<T> out(to, kind);
  const DesignStructure structure = stream.unpacked_structure();
  design_records(out, structure, basis);
  options.records(out, structure.coefficients);
  auto sums = Packing::unpack<RunningSums<T>>(stream.sums);
  sums_records(out, "", structure, basis, sums);
  if (out.flag("faded", twice_faded != nullptr)) {
    auto twice = Packing::unpack<RunningSums<T>>(*twice_faded);
    sums_records(out, "twice_", structure, basis, twice);
  }
  PendingRows<T> pending = stream.pending;
  pending_records(out, structure, twice_faded != nullptr, pending, stream.pending_values);
  out.finish();
}
LSQ_ENTRY_POINT(write_stream<double>);

/// Fills a new accumulator, once the design and the options are read.
template <class T>
void read_stream(RecordReader<T>& in, const DesignStructure& structure, const BasisMarks<T>& basis,
                 const StreamRows<T>& rows) {
  RunningSums<T> sums, twice;
  sums_records(in, "", structure, basis, sums);
  Packing::pack(sums, rows.sums);
  const bool faded = in.flag("faded");
  if (faded) {
    sums_records(in, "twice_", structure, basis, twice);
    if (twice.empty() != sums.empty()) refuse_damaged("only one of its two sets of sums has rows");
    Packing::pack(twice, rows.twice_faded);
  }
  pending_records(in, structure, faded, rows.pending, rows.pending_values);
  in.finish();
}
LSQ_ENTRY_POINT(read_stream<double>);

}  // namespace lsq::detail
