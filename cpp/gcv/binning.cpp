#include "gcv/binning.hpp"

#include <cmath>

#include "core/errors.hpp"

namespace splinefast {
namespace {

// A table of moments has the square of this many cells.
constexpr Index most_knots = 5000;
// Rows transposed at a time, which are binned while they are still in the cache.
constexpr Index run_rows = 512;
// Its tenth power, the highest that a moment has, is still finite.
constexpr double widest_gap = 1e30;

}  // namespace

Binning::Binning(const Dictionary& dictionary, Index capacity)
    : dictionary_(dictionary),
      offsets_(dictionary.axes(), round_up(capacity, line_size)),
      bins_(new Bin[dictionary.axes() * offsets_.columns]) {
  offsets_.prefer_huge_pages();
  for (Index index = 0; index < dictionary.axes(); ++index) {
    const Axis& axis = dictionary.axis(index);
    require(std::ssize(axis.knots) <= most_knots, "a grid may have at most 5000 points");
    Vector edges = axis.knots;
    const Index left = std::ranges::lower_bound(edges, axis.centre) - edges.begin();
    edges.insert(edges.begin() + left, axis.centre);
    Vector anchors = edges;
    anchors.insert(anchors.begin() + left, axis.centre);
    Vector gaps(anchors.size());
    for (Index bin = 1; bin < std::ssize(edges); ++bin) {
      // A knot far outside the data has only zeros to shift, which must not meet an infinity.
      gaps[bin] = std::min((edges[bin] - edges[bin - 1]) * axis.scale, widest_gap);
    }
    cuts_.push_back({std::move(edges), std::move(anchors), std::move(gaps), left});
  }
}

BinnedAxis Binning::axis(Index index) const {
  const Axis& axis = dictionary_.axis(index);
  return {&bins_[index * offsets_.columns], offsets_.row(index),     cuts_[index].gaps.data(),
          std::ssize(axis.knots),           cuts_[index].left_knots, axis.powers};
}

// Turns a run of values into offsets.
void Binning::assign_run(Index axis, Index position, Index count) {
  const Cuts& cuts = cuts_[axis];
  double* values = offsets_.row(axis) + position;
  Bin* bins = &bins_[axis * offsets_.columns + position];
  if (!kernels<DenseKernels>().all_finite(as_row(values, count))) throw NotFiniteError();
  const double scale = dictionary_.axis(axis).scale;
  if (dictionary_.axis(axis).knots.empty()) {
    std::fill_n(bins, count, 1);
    const double centre = dictionary_.axis(axis).centre;
    for (Index row = 0; row < count; ++row) values[row] = (values[row] - centre) * scale;
    return;
  }
  kernels<MomentKernels>().find_bins(cuts.edges.data(), std::ssize(cuts.edges), values, count,
                                     bins);
  for (Index row = 0; row < count; ++row) {
    values[row] = std::abs(values[row] - cuts.anchors[bins[row]]) * scale;
  }
}

void Binning::tally(Index axis, Index count, MutableView tallies) const {
  const BinnedAxis binned = this->axis(axis);
  if (binned.knots == 0) return;
  // Values on a knot below the centre are counted as above it. Ties matter only near the top.
  const Axis& own = dictionary_.axis(axis);
  const double rounding = 9 * epsilon * (1 + std::abs(own.centre * own.scale));
  Indices sizes(2 * binned.bin_count());
  for (Index row = 0; row < count; ++row) {
    ++sizes[2 * binned.bins[row] + (binned.offsets[row] <= rounding ? 1 : 0)];
  }
  Index below = 0;
  Index bin = 0;
  for (Index knot = 0; knot < binned.knots; ++knot) {
    const Index edge = knot < binned.left_knots ? knot : knot + 1;
    for (; bin <= edge; ++bin) below += sizes[2 * bin] + sizes[2 * bin + 1];
    const Index ties = knot < binned.left_knots ? 0 : sizes[2 * bin + 1];
    tallies(0, dictionary_.first_knot_column(axis) + knot) += below;
    tallies(1, dictionary_.first_knot_column(axis) + knot) += count - below - ties;
  }
}

void Binning::assign(const Rows& rows, Index top, Index count, MutableView tallies) {
  const Index axes = dictionary_.axes();
  // Workers take long stretches, so that they do not fault in the same pages.
  const Index stretch = round_up(divide_up(count, 16), run_rows);
  const Index tasks = divide_up(count, stretch);
  parallel_for(tasks, worker_count(tasks, 10.0 * count * axes), [&](Index task, int /*worker*/) {
    const Index end = smaller((task + 1) * stretch, count);
    for (Index position = task * stretch; position < end; position += run_rows) {
      const Index height = smaller(run_rows, end - position);
      const MutableView values = offsets_.column_range(position, height);
      copy(rows.x.row_range(top + position, height).transposed(),
           values.row_range(0, rows.x.columns));
      copy(rows.y.row_range(top + position, height).transposed(),
           values.row_range(rows.x.columns, rows.y.columns));
      for (Index axis = 0; axis < axes; ++axis) assign_run(axis, position, height);
    }
  });
  if (tallies.data == nullptr) return;
  parallel_for(axes, worker_count(axes, 2.0 * count * axes),
               [&](Index axis, int /*worker*/) { tally(axis, count, tallies); });
}

}  // namespace splinefast
