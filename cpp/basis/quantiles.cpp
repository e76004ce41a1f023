#include "basis/quantiles.hpp"

#include <cmath>
#include <limits>
#include <span>

#include "core/dense.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

constexpr double rounding = 8 * std::numeric_limits<double>::epsilon();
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

Index count_distinct(std::span<const double> values) {
  double seen[enough_distinct];
  Index count = 0;
  for (const double value : values) {
    bool is_new = true;
    for (Index index = 0; index < count; ++index) is_new &= seen[index] != value;
    if (is_new) seen[count++] = value;
    if (count == enough_distinct) break;
  }
  return count;
}

// A quantile is `share` of the way from the order statistic at `below` to the next.
struct Position {
  Index below;
  double share;
};

}  // namespace

void describe_columns(View x, const Vector& probabilities, MutableView quantiles, Index* distinct) {
  require(x.rows > 0, "there are no rows");
  std::vector<Position> positions;
  Indices ranks{0, x.rows - 1};
  for (const double probability : probabilities) {
    require(probability >= 0 && probability <= 1, "a probability is not between 0 and 1");
    // A position that is whole but for rounding must give the value there exactly, ties and all.
    const double exact = probability * (x.rows - 1);
    const auto below = static_cast<Index>(exact * (1 + rounding));
    positions.push_back({below, exact - below > rounding * exact ? exact - below : 0});
    ranks.push_back(below);
    if (positions.back().share > 0) ranks.push_back(below + 1);
  }
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  for (Position& position : positions) {
    position.below = std::ranges::lower_bound(ranks, position.below) - ranks.begin();
  }

  // Several columns share the cost of reading a row from memory, but need room.
  const Index room = x.rows * x.columns > (1 << 22) ? 1 << 22 : 1 << 16;
  const Index width = std::clamp<Index>(room / x.rows, 1, line_size);
  const Index tasks = divide_up(x.columns, width);
  const int workers = worker_count(tasks, 12.0 * x.rows * x.columns);
  std::vector<Matrix> buffers(workers);
  parallel_for(tasks, workers, [&](Index task, int worker) {
    if (buffers[worker].data == nullptr)
      buffers[worker] = Matrix(smaller(width, x.columns), x.rows);
    const Index left = task * width;
    const MutableView columns = buffers[worker].row_range(0, smaller(width, x.columns - left));
    copy(x.column_range(left, columns.rows).transposed(), columns);
    if (!kernels<DenseKernels>().all_finite(columns)) throw NotFiniteError();
    Vector found(ranks.size());
    for (Index index = 0; index < columns.rows; ++index) {
      const std::span values(columns.row(index), x.rows);
      select(values, 0, ranks, found.data(), 0);
      const bool is_constant = found.back() - found.front() <= rounding * std::abs(found.back());
      distinct[left + index] = is_constant ? 1 : count_distinct(values);
      for (Index place = 0; place < std::ssize(positions); ++place) {
        const auto [below, share] = positions[place];
        const double step = share > 0 ? share * (found[below + 1] - found[below]) : 0;
        quantiles(left + index, place) = found[below] + step;
      }
    }
  });
}

}  // namespace splinefast
