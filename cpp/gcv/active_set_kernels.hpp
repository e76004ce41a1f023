// The inner loops of the automatic search.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

// Every array runs over the terms, and is padded to a cache line.
struct EntryScan {
  const double* residuals;  // squared lengths off the model
  const double* floors;     // the least residuals that are reliable
  const double* costs;      // in degrees of freedom; infinite for terms that may not enter
  View products;            // (responses, terms): with the responses' residuals
  // If not null, the model first loses the direction on which the terms have these loadings, and
  // the responses those at `response_loadings`.
  const double* loadings;
  const double* response_loadings;
  double rss;  // after that loss
  double least_rss;
  double room;  // rows less degrees of freedom
  double* scores;
};

struct ActiveSetKernels {
  // Fills in the score that each term's entry would give, and returns the least.
  double (*score_entries)(const EntryScan& scan);
  // Turns those scores into odds × (least / score)^(freedom / 2) / √residual, and returns their
  // sum.
  double (*weigh_entries)(const EntryScan& scan, const double* odds, double least, Index freedom);
  // Combines values for the intercept and for an axis's columns into those for its reflected knots.
  // Each column of `factors` is one of Dictionary::reflected.
  void (*reflect)(View factors, double intercept, const double* values, double* target);
};

}  // namespace splinefast
