// The candidates that may be among the best, given the errors of the screen.
#pragma once

#include <functional>
#include <optional>

#include "gcv/projection.hpp"

namespace splinefast {

struct Ranked {
  Indices items;
  Fit fit;
  double score;
};

// Sorts the best `keep` to the front and drops the rest. Of scores that tie, the lexicographically
// first items win. Infinite scores are dropped.
void keep_best(std::vector<Ranked>& candidates, Index keep);

class Finalists {
 public:
  // Scores a candidate exactly. Without one, the screen's values are taken as they are.
  using Confirm = std::function<Fit(const Indices&)>;

  Finalists(const Criterion& criterion, Index keep, const Confirm& confirm)
      : criterion_(criterion), keep_(keep), confirm_(confirm) {}

  // Candidates must come in lexicographic order, so that one that only ties can be dropped.
  void offer(const Indices& items, const Estimate& estimate);
  // A later candidate has to score less than this.
  double threshold() const { return threshold_; }

  // The best of several workers' finalists, confirmed.
  static std::vector<Ranked> decide(std::vector<Finalists>& lists);

 private:
  struct Entry {
    Ranked candidate;
    double lower;
    double upper;
    bool is_confirmed;
  };

  void prune();

  Criterion criterion_;
  Index keep_;
  const Confirm& confirm_;
  std::vector<Entry> entries_;
  Vector uppers_;  // a heap of the least `keep` upper bounds
  double threshold_ = infinity;
  std::size_t prune_at_ = 256;
  double crowd_score_ = infinity;  // the worst of the best `keep` estimates, once there is a crowd
};

}  // namespace splinefast
