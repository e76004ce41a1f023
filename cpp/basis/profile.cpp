#include "basis/profile.hpp"

#include <cmath>
#include <span>

#include "core/dense.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

constexpr double rounding = 8 * epsilon;
constexpr Index enough_distinct = highest_degree + 2;
constexpr Index most_buckets = 8192;
constexpr Index few_values = 24;
// Values spread over hundreds of orders of magnitude would otherwise recurse as deep.
constexpr int most_levels = 8;

// Finds the values of the given increasing ranks, where `values` start at rank `first`. It counts
// the values in equal buckets, and looks again only at the few buckets that hold a wanted rank.
void select(std::span<double> values, Index first, std::span<const Index> ranks, double* found,
            int level) {
  const Index size = std::ssize(values);
  const auto [lower, upper] = kernels<BasisKernels>().extremes(values.data(), size);
  if (lower == upper) {
    std::fill_n(found, ranks.size(), lower);
    return;
  }
  const Index buckets = smaller(size, most_buckets);
  const double scale = (buckets - 1) / (upper - lower);
  if (size <= few_values || level == most_levels || !std::isnormal(scale)) {
    std::ranges::sort(values);
    for (const Index rank : ranks) *found++ = values[rank - first];
    return;
  }
  const auto bucket_of = [=](double value) { return static_cast<Index>((value - lower) * scale); };
  Indices places(buckets);
  for (const double value : values) ++places[bucket_of(value)];

  // Each count becomes the place of the bucket's next value, or -1 if the bucket is not wanted.
  struct Part {
    Index start, size, first, first_rank, ranks;
  };
  std::vector<Part> parts;
  parts.reserve(ranks.size());
  Index kept = 0;
  Index next = 0;
  for (Index& place : places) {
    const Index count = place;
    const Index begin = next;
    while (next < std::ssize(ranks) && ranks[next] < first + count) ++next;
    place = next > begin ? kept : -1;
    if (next > begin) {
      parts.push_back({kept, count, first, begin, next - begin});
      kept += count;
    }
    first += count;
  }
  const Matrix gathered(1, kept);
  for (const double value : values) {
    if (Index& place = places[bucket_of(value)]; place >= 0) gathered.data[place++] = value;
  }
  for (const Part& part : parts) {
    select(std::span(gathered.data + part.start, part.size), part.first,
           ranks.subspan(part.first_rank, part.ranks), found + part.first_rank, level + 1);
  }
}

Index count_distinct(std::span<const double> values, double tolerance) {
  double seen[enough_distinct];
  Index count = 0;
  for (const double value : values) {
    bool is_new = true;
    for (Index index = 0; index < count; ++index)
      is_new &= std::abs(seen[index] - value) > tolerance;
    if (is_new) seen[count++] = value;
    if (count == enough_distinct) break;
  }
  return count;
}

// The order statistics that some quantiles need, for any column of one length.
class Describer {
 public:
  Describer(Index rows, Vector probabilities, bool skips_gaps) : skips_gaps_(skips_gaps) {
    probabilities.insert(probabilities.begin(), 0.5);
    probabilities.insert(probabilities.end(), {0.1, 0.9});
    positions_.reserve(probabilities.size());
    ranks_.reserve(2 + 3 * probabilities.size());
    ranks_.assign({0, rows - 1});
    for (const double probability : probabilities) {
      require(probability >= 0 && probability <= 1, "a probability is not between 0 and 1");
      // A position that is whole but for rounding must give the value there exactly.
      const double exact = probability * (rows - 1);
      const auto below = static_cast<Index>(exact * (1 + rounding));
      positions_.push_back({below, exact - below > rounding * exact ? exact - below : 0});
      for (const Index rank : {below - 1, below, below + 1})
        ranks_.push_back(std::clamp<Index>(rank, 0, rows - 1));
    }
    sort_distinct(ranks_);
    for (Position& position : positions_) {
      position.below = std::ranges::lower_bound(ranks_, position.below) - ranks_.begin();
    }
  }

  // Reorders the values.
  void describe(std::span<double> values, double* profile) const {
    Vector found(ranks_.size());
    select(values, 0, ranks_, found.data(), 0);
    const Index count = std::ssize(positions_) - 2;
    // Values computed from others, such as component scores, carry errors in step with the spread.
    const double first = found[positions_[count].below];
    const double last = found[positions_[count + 1].below];
    const double size = std::max(std::abs(first), std::abs(last));
    const double tolerance = 2 * rounding * size + (1e-11 * last - 1e-11 * first);
    profile[lower_entry] = found.front();
    profile[upper_entry] = found.back();
    profile[rounding_entry] = tolerance;

    double tied = infinity;
    double least = 0;
    for (Index place = 0; place < count; ++place) {
      const auto [below, share] = positions_[place];
      const double value = found[below];
      const double rise = below + 1 < std::ssize(found) ? found[below + 1] - value : infinity;
      double& quantile = profile[median_entry + place];
      if (share > 0 && rise > tolerance && skips_gaps_ && is_wide_gap(found, place)) {
        quantile = found[share < 0.5 ? below : below + 1];
      } else if (share > 0 && rise > tolerance) {
        quantile = value + share * rise;
      } else if (below == 0 || value - found[below - 1] > tolerance) {
        quantile = value;
      } else {
        if (value != tied)
          least = kernels<BasisKernels>().least_from(value - tolerance, values.data(),
                                                     std::ssize(values));
        tied = value;
        quantile = least;
      }
    }
    profile[distinct_entry] = count_distinct(values, tolerance);
  }

 private:
  // A quantile is `share` of the way from one found order statistic to the next.
  struct Position {
    Index below;
    double share;
  };

  // Whether the gap that a quantile is in makes up most of the way between its two neighbours.
  bool is_wide_gap(const Vector& found, Index place) const {
    if (place == 0) return false;
    const bool is_last = place + 3 == std::ssize(positions_);
    const double before = place > 1 ? found[positions_[place - 1].below] : found.front();
    const double after = is_last ? found.back() : found[positions_[place + 1].below];
    const Index below = positions_[place].below;
    return found[below + 1] - found[below] > 0.75 * (after - before);
  }

  bool skips_gaps_;
  std::vector<Position> positions_;
  Indices ranks_;
};

}  // namespace

void profile_columns(View x, const Vector& probabilities, MutableView profiles, bool skips_gaps) {
  require(x.rows > 0, "there are no rows");
  const Describer describer(x.rows, probabilities, skips_gaps);
  // Several columns share the cost of reading a row from memory, but need room.
  const Index room = x.rows * x.columns > (1 << 22) ? 1 << 22 : 1 << 16;
  const Index width = std::clamp<Index>(room / x.rows, 1, line_size);
  const Index tasks = divide_up(x.columns, width);
  const int workers = worker_count(tasks, 12.0 * x.rows * x.columns);
  std::vector<Matrix> buffers(workers);
  parallel_for(tasks, workers, [&](Index task, int worker) {
    Matrix& buffer = buffers[worker];
    if (buffer.data == nullptr) buffer = Matrix(smaller(width, x.columns), x.rows);
    const Index left = task * width;
    const MutableView columns = buffer.row_range(0, smaller(width, x.columns - left));
    copy(x.column_range(left, columns.rows).transposed(), columns);
    if (!kernels<DenseKernels>().all_finite(columns)) throw NotFiniteError();
    for (Index index = 0; index < columns.rows; ++index) {
      describer.describe(std::span(columns.row(index), x.rows), profiles.row(left + index));
    }
  });
}

}  // namespace splinefast
