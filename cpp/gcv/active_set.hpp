// A model that terms enter and leave, with the effect of every such move kept at hand.
//
// It holds the coordinates of the dictionary's columns on the model's orthonormal search vectors.
// An entry is one more step of modified Huang on the cross-products. A departure reflects the
// search vectors so that the last is the direction that only the departing term supplied, and drops
// it.
#pragma once

#include "gcv/active_set_kernels.hpp"
#include "gcv/lines.hpp"
#include "gcv/metric.hpp"

namespace splinefast {

// A member to leave and a term to enter, either of which may be -1, and the resulting score.
struct Move {
  Index member = -1;
  Index term = -1;
  double score = infinity;
};

class ActiveSet {
 public:
  // The first member is the intercept, which never leaves. `costs` gives each term's degrees of
  // freedom.
  ActiveSet(const Metric& metric, Vector costs, const Indices& members);

  const Indices& members() const { return members_; }
  double df() const { return df_; }
  double rss() const { return rss_; }
  double score() const { return score_for(rss_, df_); }
  // Scores this close, relatively, are equal.
  double tolerance() const;

  Move best_entry();
  Move best_departure() const;
  // The best term to take the member's place.
  Move best_exchange(Index member);
  // The members for which that would lower the score, most promising first.
  Indices promising_members();

  // These two hold only under the plain metric.
  // The neighbours whose joint entry gives the least score, if that is lower than now.
  const Neighbours* best_pair(std::span<const Neighbours> pairs) const;
  // Whether a third term of their predictor would pay for itself, if these two came free.
  bool is_promising(std::array<Index, 2> ends) const;

  // One step of a Gibbs sampler: in place of the member, or beside the others if that is -1, draws
  // a term or none. A term's odds are its likelihood ratio, times its entry in `odds` over its
  // length off the model. `chance` is uniform between 0 and 1.
  Index draw(Index member, const double* odds, double chance);

  bool may_enter(Index term) const {
    return std::ssize(members_) < coordinates_.rows && by_term_(cost_row, term) < infinity;
  }
  // False, and the term is barred for good, if the cross-products cannot resolve it.
  bool enter(Index term);
  void leave(Index member);

 private:
  double score_for(double rss, double df) const;
  template <std::size_t count>
  double rss_with(const std::array<Index, count>& terms, double (&products)[count][count]) const;
  bool may_leave(Index member) const;
  Index position_of(Index member) const;
  Index first_response() const { return pool_.dictionary().first_response_column(); }
  void unit_direction(Index position, double* direction) const;
  const double* loadings_of(Index member);
  void find_loadings(View directions, MutableView loadings) const;
  EntryScan entries_without(Index member, const double* loadings, double* costs,
                            double* scores) const;
  Move scan(Index member, const double* loadings, double* costs, double* scores) const;
  void prepare_axis(Index axis);
  void account(Index vector, double sign);

  const Metric& metric_;
  const TermPool& pool_;
  Criterion criterion_;
  Vector full_costs_;
  Indices members_;
  double df_ = 0;
  double rss_ = 0;
  double total_squares_ = 0;
  Matrix coordinates_;  // (members, dictionary columns)
  Matrix inverse_;      // (members, members): row i gives member i's coefficient from coordinates
  Matrix products_;     // (responses, terms): with the responses' residuals
  Matrix by_term_;
  std::vector<Matrix> scratch_;  // by worker
  enum : Index { residual_row, floor_row, cost_row, score_row, loading_row, term_rows };
};

}  // namespace splinefast
