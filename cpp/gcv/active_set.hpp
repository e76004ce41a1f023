// A model that terms enter and leave, with the effect of every such move kept at hand.
//
// It holds the coordinates of the dictionary's columns on the model's orthonormal search vectors.
// An entry is one more step of modified Huang on the cross-products. A departure reflects the
// search vectors so that the last is the direction that only the departing term supplied, and drops
// it.
#pragma once

#include "gcv/term_pool.hpp"

namespace splinefast {

// A member to leave and a term to enter, either of which may be -1, and the resulting score.
struct Move {
  Index member = -1;
  Index term = -1;
  double score = infinity;
};

class ActiveSet {
 public:
  // Starts with the intercept, which never leaves. `costs` gives each term's degrees of freedom.
  ActiveSet(const TermPool& pool, const Criterion& criterion, Vector costs);

  const Indices& members() const { return members_; }
  double df() const { return df_; }
  double rss() const { return rss_; }
  double score() const { return score_for(rss_, df_); }

  Move best_entry();
  Move best_departure() const;
  // The best term to take the member's place.
  Move best_exchange(Index member);
  // The members for which that would lower the score, most promising first.
  Indices promising_members();

  bool may_enter(Index term) const {
    return std::ssize(members_) < coordinates_.rows && by_term_(cost_row, term) < infinity;
  }
  // False, and the term is barred for good, if the cross-products cannot resolve it.
  bool enter(Index term);
  void leave(Index member);
  // No move will take out the present members.
  void hold_members() { held_ = std::ssize(members_); }

 private:
  double score_for(double rss, double df) const;
  bool may_leave(Index member) const;
  Index position_of(Index member) const;
  Index first_response() const { return pool_.dictionary().first_response_column(); }
  void unit_direction(Index position, double* direction) const;
  void find_loadings(View directions, MutableView loadings) const;
  Move scan(Index member, const double* loadings, double* costs, double* scores) const;
  void prepare_axis(Index axis);
  void account(Index vector, double sign);

  const TermPool& pool_;
  Criterion criterion_;
  Vector full_costs_;
  Indices members_;
  Index held_ = 1;
  double df_ = 0;
  double rss_ = 0;
  Matrix coordinates_;  // (members, dictionary columns)
  Matrix inverse_;      // (members, members): row i gives member i's coefficient from coordinates
  Matrix products_;     // (responses, terms): with the responses' residuals
  Matrix by_term_;
  std::vector<Matrix> scratch_;  // by worker
  enum : Index { residual_row, floor_row, cost_row, score_row, loading_row, term_rows };
};

}  // namespace splinefast
