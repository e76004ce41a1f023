// Serial products with a handful of vectors, for which the tiles of multiply() are too narrow.
// The vectors are rows, padded with zeros to whole cache lines.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

struct ThinKernels {
  // result += sign × factors × rows
  void (*combine)(double sign, View factors, View rows, MutableView result);
  // result = a bᵀ. The result needs no padding.
  void (*overlaps)(View a, View b, MutableView result);
};

}  // namespace splinefast
