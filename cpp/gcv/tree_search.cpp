#include "gcv/tree_search.hpp"

#include <numeric>

#include "gcv/triple_filter.hpp"

namespace splinefast {
namespace {

// With items this tall, even one level's trials are slow enough to need a checkpoint.
constexpr Index slow_height = 4096;

// One worker's way through some subtrees.
class Walker {
 public:
  Walker(const Contest& contest, const Projection& root, Precision precision, View endings,
         Finalists& finalists)
      : criterion_(contest.criterion),
        plan_(contest.plan),
        endings_(endings),
        finalists_(finalists),
        items_(plan_.depth()) {
    for (Index level = 0; level < plan_.depth(); ++level) {
      trials_.emplace_back(root, root.width(), precision);
    }
    if (root.width() == 1 && plan_.depth() >= 3) {
      filter_.emplace(root, plan_, precision);
      if (plan_.depth() == 3) filter_->reset(root, plan_.levels[0].begin);
    }
  }

  // Visits the candidates whose item at this level is in the range.
  void visit(const Projection& parent, Index level, Range range) {
    const Index levels_left = plan_.depth() - level;
    if (filter_ && levels_left == 3 && !parent.is_doubtful) {
      if (level > 0) filter_->reset(parent, range.begin);
      visit_filtered(parent, level, range);
      return;
    }
    Trial& trial = trials_[level];
    for (Index begin = range.begin; begin < range.end && !is_over(); begin += group_size) {
      const Index end = smaller(begin + group_size, range.end);
      if (endings_(level, begin) == 0) return;
      trial.run(parent, begin, end);
      for (Index item = begin; item < end && endings_(level, item) > 0; ++item) {
        items_[level] = item;
        if (levels_left == 1) {
          finalists_.offer(items_, trial.estimate(item - begin));
        } else {
          checkpoint();
          visit(descend(parent, level, item - begin), level + 1, plan_.after(level, item));
        }
      }
      if (parent.is_doubtful || parent.items.rows > slow_height) checkpoint();
    }
  }

 private:
  // Nothing later can beat enough perfect fits.
  bool is_over() const { return finalists_.threshold() == 0; }

  Projection descend(const Projection& parent, Index level, Index lane) {
    return trials_[level].descend(parent, lane, plan_.after(level, items_[level]).begin,
                                  plan_.levels.back().end);
  }

  void visit_filtered(const Projection& parent, Index level, Range range) {
    for (Index item = range.begin; item < range.end && endings_(level, item) > 0 && !is_over();
         ++item) {
      const double limit = criterion_.rss_for(finalists_.threshold(), parent.rank + 3);
      const std::span<const Index> middles = filter_->middles(item, limit);
      if (middles.empty()) continue;
      items_[level] = item;
      trials_[level].run(parent, item, item + 1);
      const Projection child = descend(parent, level, 0);
      for (const Index middle : middles) visit(child, level + 1, {middle, middle + 1});
    }
  }

  Criterion criterion_;
  const Plan& plan_;
  View endings_;
  Finalists& finalists_;
  Indices items_;
  std::vector<Trial> trials_;
  std::optional<TripleFilter> filter_;
};

}  // namespace

double tree_cycles(Index width, Index depth) {
  // The filter rules out nearly all candidates without reading the rows.
  return width == 1 && depth >= 3 ? 0.02 : 0.6 * square(width);
}

std::vector<Ranked> search_tree(const Projection& root, Precision precision,
                                const Contest& contest) {
  const Plan& plan = contest.plan;
  const Matrix endings = plan.endings();
  const Range first = plan.levels[0];
  const double size = std::accumulate(endings.row(0), endings.row(0) + endings.columns, 0.0);
  if (size == 0) return {};
  const Index step = plan.depth() == 1 ? group_size : 1;
  const Index tasks = divide_up(first.end - first.begin, step);
  const int workers =
      worker_count(tasks, size * (3 + tree_cycles(root.width(), plan.depth()) * root.height));

  std::vector<Finalists> finalists(workers,
                                   Finalists(contest.criterion, contest.keep, contest.confirm));
  std::vector<std::optional<Walker>> walkers(workers);
  parallel_for(tasks, workers, [&](Index task, int worker) {
    if (!walkers[worker])
      walkers[worker].emplace(contest, root, precision, endings, finalists[worker]);
    const Index begin = first.begin + task * step;
    const Index end = smaller(begin + step, first.end);
    walkers[worker]->visit(root, 0, {begin, end});
    checkpoint(contest.share * std::accumulate(endings.row(0) + begin, endings.row(0) + end, 0.0) /
               size);
  });
  return Finalists::decide(finalists);
}

}  // namespace splinefast
