// The moves of an automatic search, and the best models that they pass through.
#pragma once

#include <map>

#include "gcv/active_set.hpp"

namespace splinefast {

struct Visit {
  Indices members;
  double score = infinity;
  double rss = 0;
  double df = 0;
};

class Stepwise {
 public:
  Stepwise(const TermPool& pool, ActiveSet& model) : pool_(pool), model_(model) { record(); }

  // Each round overshoots and comes back. They end when one gains nothing.
  void run(int most_rounds);

  const Visit& best() const { return best_; }
  const std::map<Index, Visit>& best_by_size() const { return by_size_; }

 private:
  bool record();
  bool run_round();
  void grow();
  void prune();
  void restore(const Indices& members);
  void polish();

  const TermPool& pool_;
  ActiveSet& model_;
  Visit best_;
  std::map<Index, Visit> by_size_;
};

}  // namespace splinefast
