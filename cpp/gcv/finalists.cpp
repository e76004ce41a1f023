#include "gcv/finalists.hpp"

#include <iterator>

namespace splinefast {
namespace {

// A score this accurate can be said to tie with another without being confirmed.
constexpr double settled_error = tie_tolerance / 10;
// Few-valued predictors can make a million candidates the same model. Once a crowd of this many
// cannot be told apart, later ones with errors this small must beat it as they stand.
constexpr std::size_t crowd = 128;
constexpr double crowded_error = 1e-6;

}  // namespace

void keep_best(std::vector<Ranked>& candidates, Index keep) {
  std::erase_if(candidates, [](const Ranked& candidate) { return !(candidate.score < infinity); });
  std::ranges::sort(candidates, {}, &Ranked::score);
  keep = smaller(keep, std::ssize(candidates));
  for (auto first = candidates.begin(); first < candidates.begin() + keep;) {
    const double limit = first->score * (1 + tie_tolerance);
    const auto end = std::ranges::upper_bound(first, candidates.end(), limit, {}, &Ranked::score);
    std::ranges::sort(first, end, {}, &Ranked::items);
    first = end;
  }
  candidates.resize(keep);
}

void Finalists::offer(const Indices& items, const Estimate& estimate) {
  Fit fit = estimate.fit;
  double error = confirm_ ? estimate.error : 0;
  if (criterion_.score(0, fit.rank) == infinity) return;
  const bool may_be_perfect =
      fit.rss - error <= criterion_.rounding_rss && criterion_.rounding_rss < fit.rss + error;
  const bool needs_confirming = confirm_ && (estimate.is_doubtful || may_be_perfect);
  if (needs_confirming) {
    fit = confirm_(items);
    error = 0;
  }
  const double lower = criterion_.score(fit.rss - error, fit.rank);
  const double score = criterion_.score(fit.rss, fit.rank);
  if (error <= crowded_error * fit.rss && score * (1 + 2 * settled_error) >= crowd_score_) return;
  const double upper = criterion_.score(fit.rss + error, fit.rank);
  const bool is_settled = error <= settled_error * fit.rss;
  if (!((is_settled ? upper * (1 + 2 * settled_error) : lower) < threshold_)) return;

  entries_.push_back({{items, fit, score}, lower, upper, needs_confirming || !confirm_});
  uppers_.push_back(upper);
  std::ranges::push_heap(uppers_);
  if (std::ssize(uppers_) > keep_) {
    std::ranges::pop_heap(uppers_);
    uppers_.pop_back();
  }
  if (std::ssize(uppers_) == keep_) threshold_ = uppers_.front();
  if (entries_.size() >= prune_at_) prune();
}

void Finalists::prune() {
  std::erase_if(entries_,
                [&](const Entry& entry) { return entry.lower > threshold_ * (1 + tie_tolerance); });
  if (entries_.size() > crowd + keep_) {
    Vector scores;
    for (const Entry& entry : entries_) scores.push_back(entry.candidate.score);
    std::ranges::nth_element(scores, scores.begin() + keep_ - 1);
    crowd_score_ = scores[keep_ - 1];
  }
  prune_at_ = std::max(prune_at_, 2 * entries_.size());
}

std::vector<Ranked> Finalists::decide(std::vector<Finalists>& lists) {
  Finalists& all = lists.front();
  for (Finalists& other : std::span(lists).subspan(1)) {
    std::ranges::move(other.entries_, std::back_inserter(all.entries_));
    std::ranges::copy(other.uppers_, std::back_inserter(all.uppers_));
  }
  std::ranges::sort(all.uppers_);
  if (std::ssize(all.uppers_) >= all.keep_) all.threshold_ = all.uppers_[all.keep_ - 1];
  all.prune();

  const Index count = std::ssize(all.entries_);
  std::vector<Ranked> result(count);
  const double rows = all.criterion_.rows;
  const double rank = count > 0 ? all.entries_[0].candidate.fit.rank : 0;
  const double cycles = all.confirm_ ? count * fit_cycles(rows, rank) : 0;
  parallel_for(count, worker_count(count, cycles), [&](Index index, int /*worker*/) {
    Ranked& candidate = result[index] = std::move(all.entries_[index].candidate);
    if (all.entries_[index].is_confirmed) return;
    candidate.fit = all.confirm_(candidate.items);
    candidate.score = all.criterion_.score(candidate.fit.rss, candidate.fit.rank);
  });
  keep_best(result, all.keep_);
  return result;
}

}  // namespace splinefast
