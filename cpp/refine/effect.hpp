// One predictor's knots go to their least-squares places, and those that made up for the grid go.
#pragma once

#include "refine/cells.hpp"

namespace splinefast::refine {

struct Rules {
  Index min_segment;
  // Otherwise the count of knots was given, and no term is dropped.
  bool is_automatic;
  // Degrees of freedom beyond the rank.
  double knot_penalty;
  double power_penalty;
};

// The whole model, before the round.
struct Standing {
  double rss;
  double room;  // rows less degrees of freedom
};

struct Predictor {
  View cells;
  const double* edges;
  double centre;    // of its powers
  double rounding;  // values this close are one value
};

struct Proposal {
  Terms terms;
  double penalty_change;  // in degrees of freedom
  double gain;            // the share by which they lower GCV
};

// New terms for one effect. They are the old ones if its sums cannot resolve those.
Proposal refine_effect(std::span<const Term> terms, const Predictor& predictor, const Rules& rules,
                       Standing standing);

}  // namespace splinefast::refine
