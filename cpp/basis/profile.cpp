#include "basis/profile.hpp"

#include <bit>
#include <cmath>
#include <iterator>
#include <span>

#include "core/dense.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

constexpr double rounding = 8 * epsilon;
constexpr Index enough_distinct = highest_degree + 2;
constexpr Index most_buckets = 8192;  // whose counts stay in the cache
constexpr Index few_values = 24;      // which are quicker to sort
// Values computed from others, such as component scores, carry errors in step with the spread.
constexpr double computed_rounding = 1e-11;
// A gap is wide if it makes up this share of the way between a quantile's two neighbours.
constexpr double wide_gap_share = 0.75;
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
    probabilities.insert(probabilities.end(), {0.1, 0.9});  // for the spread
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
    const double first = found[positions_[count].below];
    const double last = found[positions_[count + 1].below];
    const double size = std::max(std::abs(first), std::abs(last));
    const double tolerance =
        2 * rounding * size + (computed_rounding * last - computed_rounding * first);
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

  bool is_wide_gap(const Vector& found, Index place) const {
    if (place == 0) return false;
    const bool is_last = place + 3 == std::ssize(positions_);
    const double before = place > 1 ? found[positions_[place - 1].below] : found.front();
    const double after = is_last ? found.back() : found[positions_[place + 1].below];
    const Index below = positions_[place].below;
    return found[below + 1] - found[below] > wide_gap_share * (after - before);
  }

  bool skips_gaps_;
  std::vector<Position> positions_;
  Indices ranks_;
};

void spread_ties(View column, double* profile, Index count) {
  const std::span quantiles(profile + first_quantile_entry, count);
  if (count == 0 || profile[distinct_entry] < 2) return;
  const bool has_ties = quantiles.front() == profile[lower_entry] ||
                        quantiles.back() == profile[upper_entry] ||
                        std::ranges::adjacent_find(quantiles) != quantiles.end();
  if (!has_ties) return;
  Vector levels;
  double last = -infinity;
  for (const double value : distinct_values(column, column.rows)) {
    if (value - std::exchange(last, value) > profile[rounding_entry]) levels.push_back(value);
  }
  if (levels.size() < 2) return;
  const bool reaches_top = quantiles.back() >= levels.back();
  Vector kept(quantiles.begin(), std::ranges::lower_bound(quantiles, levels.back()));
  // A pile at an end is often a code or a floor, which a knot at the next value sets apart.
  if (quantiles.front() <= levels.front()) kept.push_back(levels[1]);
  if (reaches_top) kept.push_back(levels[levels.size() - 2]);
  std::erase_if(kept, [&](double value) { return value <= levels.front(); });
  sort_distinct(kept);
  if (reaches_top && std::ssize(kept) < count) kept.push_back(levels.back());
  sort_distinct(kept);
  Vector others;
  std::ranges::set_difference(std::span(levels).subspan(1), kept, std::back_inserter(others));
  const Index added = smaller(count - std::ssize(kept), std::ssize(others));
  for (Index at = 0; at < added; ++at) {
    kept.push_back(others[(2 * at + 1) * std::ssize(others) / (2 * added)]);
  }
  kept.resize(count, levels.front());
  std::ranges::sort(kept);
  std::ranges::copy(kept, quantiles.begin());
}

}  // namespace

Vector distinct_values(View values, Index most) {
  Vector found;
  // Candidates mostly repeat a few values, so a small table of those seen saves most of the sort.
  constexpr Index table_bits = 10;
  Vector seen(values.rows > 16 ? Index{1} << table_bits : 0, not_a_number);
  const auto settle = [&] {
    sort_distinct(found);
    return std::ssize(found) <= most;
  };
  for (Index row = 0; row < values.rows; ++row) {
    for (Index column = 0; column < values.columns; ++column) {
      const double value = values(row, column);
      if (std::isnan(value)) continue;
      if (!seen.empty()) {
        const auto hash = std::bit_cast<std::uint64_t>(value) * 0x9e3779b97f4a7c15;
        if (std::exchange(seen[hash >> (64 - table_bits)], value) == value) continue;
      }
      found.push_back(value);
    }
    if (std::ssize(found) / 4 > most && !settle()) return found;
  }
  settle();
  return found;
}

void profile_columns(View x, const Vector& probabilities, MutableView profiles,
                     Adjustments adjustments) {
  require(x.rows > 0, "there are no rows");
  const Describer describer(x.rows, probabilities, adjustments.skips_gaps);
  // Several columns share the cost of reading a row from memory, but need room.
  constexpr Index cached_values = 1 << 22;
  const Index room = x.rows * x.columns > cached_values ? cached_values : cached_values / 64;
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
      double* profile = profiles.row(left + index);
      describer.describe(std::span(columns.row(index), x.rows), profile);
      if (adjustments.spreads_ties) {
        spread_ties(columns.row_range(index, 1).transposed(), profile, std::ssize(probabilities));
      }
    }
  });
}

}  // namespace splinefast
