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

  // Each round overshoots and comes back. They end when one gains nothing. Returns false if it
  // stopped sooner, at a best model with this many terms. Another call then goes on.
  bool run(std::size_t most_terms = SIZE_MAX);
  // Goes on from terms that gain something only in pairs. For the plain metric.
  void try_pairs(std::span<const Neighbours> neighbours);

  const Visit& best() const { return best_; }
  const std::map<Index, Visit>& best_by_size() const { return by_size_; }

 private:
  bool improves(double score, double old) const {
    return score < old * (1 - 10 * model_.tolerance());
  }
  bool record();
  void grow(std::size_t most_terms = SIZE_MAX);
  void grow_from(std::array<Index, 2> terms);
  void prune();
  void restore(const Indices& members);
  void polish();

  const TermPool& pool_;
  ActiveSet& model_;
  Visit best_;
  std::map<Index, Visit> by_size_;
};

}  // namespace splinefast
