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
  // target = H(H vector), where H projects off the orthonormal `search`. The target may be the
  // vector. Fills in what was removed along each search vector, and returns the squared length.
  double (*project_twice)(View search, const double* vector, double* target, double* coefficients);
};

}  // namespace splinefast
