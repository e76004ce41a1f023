#pragma once

#include "core/dense.hpp"

namespace splinefast {

// Multiplies each contiguous row by the power of two, left in `scales`, that brings its largest
// entry near 1. A row of zeros has scale 1.
inline void equilibrate(MutableView rows, double* scales) {
  for (Index row = 0; row < rows.rows; ++row) {
    scales[row] = unit_scale(largest_magnitude(rows.row(row), rows.columns));
  }
  copy(rows, rows, {.row_scale = scales});
}

}  // namespace splinefast
