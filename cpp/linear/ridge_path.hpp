// Ridge regression at many penalties, with exact GCV and leave-one-out errors.
#pragma once

#include "abs/design.hpp"

namespace splinefast {

// The caller's storage for the results.
struct RidgePath {
  double* x;        // (penalties, columns, sides), contiguous
  double* df;       // (penalties)
  MutableView gcv;  // (penalties, sides)
  MutableView loo;  // likewise: Σ w e² / rows, where e is a row's error when it is left out
};

// The design has no intercept, and no weight of zero.
void find_ridge_path(const DenseDesign& design, View b, const Vector& penalties, double tolerance,
                     RidgePath path);

}  // namespace splinefast
