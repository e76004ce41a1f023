// The inner loops of refinement.
#pragma once

#include "refine/columns.hpp"

namespace splinefast::refine {

// The share of its squared length that a column must add to a span.
inline constexpr double least_novelty = 1e-10;

// A knot to be tried at some cuts, all between the same two knots of a curve. See Tails and Curve.
struct Trials {
  Index degree;
  Index side;
  double scale;
  const double* values;  // by cut
  View tails;            // (cuts, moments and then targets), on the knot's side

  const Column* columns;  // the curve's
  View factor;            // (columns, columns), lower
  View coordinates;       // (columns, responses)

  const Index* cuts;  // increasing, and none is 0
  Index count;
  double* scratch;  // 16 values for each column
};

// By trial, the sums of squares that the knot would explain. Each has room for a multiple of 8.
struct Gains {
  double* on_value;
  // At degree 1, at the best place strictly between the cut's value and the one before, which is
  // `retreats` before the value. Zero if the best is at an end, or if all places are as good.
  double* in_gap;
  double* retreats;
};

struct RefineKernels {
  void (*try_knots)(const Trials& trials, Gains gains);
  // For each value, the last of the increasing edges that is not above it, or else the first.
  void (*find_cells)(const double* edges, Index count, const double* x, Index size, Index* cells);
};

}  // namespace splinefast::refine
