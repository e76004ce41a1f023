#include "gcv/local_search.hpp"

namespace splinefast {
namespace {

// A predictor with more arrangements than this has three neighbouring knots placed at a time.
constexpr double most_arrangements = 3e5;
constexpr Index window = 3;
constexpr int most_sweeps = 50;  // only a bound on the time, as sweeps end once no knot moves

class Descent {
 public:
  Descent(const LocalSearch& search, const Indices& start)
      : search_(search), plan_(search.plan), precision_(search.precision), path_{start} {
    // Only the end of the path is confirmed, so a pivot that may be rounding gains nothing here.
    precision_.null_ratio = precision_.real_ratio;
  }

  std::vector<Indices> run(const Projection& root) {
    Trial trial(root, plan_.depth(), precision_);
    trial.run_lists(root, path_.back().data(), 1);
    const Fit fit = trial.estimate(0).fit;
    score_ = search_.criterion.score(fit.rss, fit.rank);
    std::size_t length = 0;
    for (int sweep = 0; sweep < most_sweeps && length < path_.size(); ++sweep) {
      length = path_.size();
      improve(root, {0, std::ssize(search_.levels)});
    }
    return std::move(path_);
  }

 private:
  // Calls action(projection) for the items of the `open` levels, with the current items of the
  // other levels in `all` entered.
  template <class Action>
  void with_others_entered(const Projection& parent, Range all, Range open, const Action& action) {
    Indices others(path_.back().begin() + all.begin, path_.back().begin() + all.end);
    others.erase(others.begin() + (open.begin - all.begin),
                 others.begin() + (open.end - all.begin));
    checkpoint();
    Trial trial(parent, std::ssize(others), precision_);
    trial.run_lists(parent, others.data(), 1);
    action(
        trial.descend(parent, 0, plan_.levels[open.begin].begin, plan_.levels[open.end - 1].end));
  }

  Range levels_of(Range predictors) const {
    return {search_.levels[predictors.begin].begin, search_.levels[predictors.end - 1].end};
  }

  // Halving shares the projections: each knot enters log(predictors) times a sweep.
  void improve(const Projection& parent, Range predictors) {
    checkpoint();
    const Range all = levels_of(predictors);
    if (predictors.end - predictors.begin > 1) {
      const Index middle = (predictors.begin + predictors.end) / 2;
      for (const Range half : {Range{predictors.begin, middle}, Range{middle, predictors.end}}) {
        with_others_entered(parent, all, levels_of(half),
                            [&](const Projection& child) { improve(child, half); });
      }
    } else if (all.end - all.begin <= window ||
               part_of_plan(all, all).size() <= most_arrangements) {
      place(parent, all, all);
    } else {
      for (Range open{all.begin, all.begin + window}; open.end <= all.end;
           ++open.begin, ++open.end) {
        with_others_entered(parent, all, open,
                            [&](const Projection& child) { place(child, all, open); });
      }
    }
  }

  // The open levels, kept between the predictor's other knots.
  Plan part_of_plan(Range all, Range open) const {
    const Indices& items = path_.back();
    Range range = plan_.levels[open.begin];
    if (open.begin > all.begin) range.begin = plan_.successors[items[open.begin - 1]];
    while (open.end < all.end && plan_.successors[range.end - 1] > items[open.end]) --range.end;
    return {std::vector<Range>(open.end - open.begin, range), plan_.successors};
  }

  void place(const Projection& parent, Range all, Range open) {
    const Plan part = part_of_plan(all, open);
    const std::vector<Ranked> best =
        search_tree(parent, precision_, {part, search_.criterion, 1, {}});
    if (best.empty() || !(best[0].score < score_ * (1 - 10 * tie_tolerance))) return;
    score_ = best[0].score;
    Indices items = path_.back();
    std::ranges::copy(best[0].items, items.begin() + open.begin);
    if (items != path_.back()) path_.push_back(std::move(items));
  }

  const LocalSearch& search_;
  const Plan& plan_;
  Precision precision_;
  std::vector<Indices> path_;
  double score_ = infinity;
};

}  // namespace

std::vector<Indices> LocalSearch::run(const Projection& root, const Indices& start) const {
  return Descent(*this, start).run(root);
}

}  // namespace splinefast
