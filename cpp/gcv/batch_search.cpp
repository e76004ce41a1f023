#include "gcv/batch_search.hpp"

#include "gcv/candidate_scores.hpp"

namespace splinefast {
namespace {

// A batch has a few candidates, and as many more as have this many knots.
constexpr Index least_batch = 64;
constexpr double batch_values = 1 << 19;
// The finalists are confirmed, so the screen need only tell most candidates from the best.
constexpr double screen_tolerance = 1e-5;

}  // namespace

std::vector<Ranked> search_in_batches(Sample& sample, const Indices& axes, const Contest& contest) {
  const Dictionary& dictionary = sample.dictionary();
  const Index depth = contest.plan.depth();
  const double size = contest.plan.size();
  const Index width = dictionary.predictors() * depth;
  const Matrix knots(static_cast<Index>(std::min(size, least_batch + batch_values / width)), width);
  fill(knots, not_a_number);

  CandidateScores scores(sample, screen_tolerance);
  std::vector<Finalists> finalists{{contest.criterion, contest.keep, contest.confirm}};
  Indices listed;
  const auto score_listed = [&] {
    const Index count = std::ssize(listed) / depth;
    const std::vector<Estimate> fits = scores.of(knots.row_range(0, count), depth);
    Indices items(depth);
    for (Index index = 0; index < count; ++index) {
      std::copy_n(listed.begin() + index * depth, depth, items.begin());
      finalists[0].offer(items, fits[index]);
    }
    listed.clear();
    checkpoint(contest.share * count / size);
  };
  contest.plan.for_each([&](const Indices& items) {
    const Index row = std::ssize(listed) / depth;
    for (const Index axis : axes) {
      for (Index level = 0; level < depth; ++level) {
        knots(row, axis * depth + level) = dictionary.axis(axis).knots[items[level]];
      }
    }
    listed.insert(listed.end(), items.begin(), items.end());
    if (row + 1 == knots.rows) score_listed();
    return finalists[0].threshold() > 0;
  });
  if (!listed.empty()) score_listed();
  return Finalists::decide(finalists);
}

}  // namespace splinefast
