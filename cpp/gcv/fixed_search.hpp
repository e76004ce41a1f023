// The search for a given number of knots on each predictor.
#pragma once

#include "gcv/sample.hpp"

namespace splinefast {

struct FixedSearch {
  Indices counts;  // by predictor
  bool is_aligned = false;
  double knot_penalty = 0;
  Index min_segment = 0;
  // Whether min_segment is lowered where it would leave no candidate.
  bool may_relax = false;
  Index keep = 1;
};

struct SearchResult {
  std::vector<Model> models;  // best first; empty if every candidate has infinite GCV
  bool is_exact;
};

// Throws InputError if no candidate is allowed, or if an exhaustive search is too large.
SearchResult search_fixed(Sample& sample, const FixedSearch& options);

}  // namespace splinefast
