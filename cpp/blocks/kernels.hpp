// The inner loops over rows that touch cells. See Touches for their layout.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

struct BlockKernels {
  // For each value, the nodes on either side of it and their weights. NaN has weights of 0.
  void (*locate)(const double* nodes, Index size, const double* values, Index rows,
                 std::int32_t* cells, double* weights);
  // Adds each row of the source, times a weight, to the target's row for each of its `count` cells.
  // Both are padded to cache lines.
  void (*scatter)(View source, const std::int32_t* cells, const double* weights, Index count,
                  MutableView target);
};

}  // namespace splinefast
