// Serial products with a handful of vectors, for which the tiles of multiply() are too narrow.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast::components {

struct ThinKernels {
  // result += sign × factors × rows. The last two are padded with zeros to whole cache lines.
  void (*combine)(double sign, View factors, View rows, MutableView result);
  // result = a bᵀ, for a padded result, and a and b padded with zeros.
  void (*overlaps)(View a, View b, MutableView result);
  // result = (x - means) coefficients, for one column and any layout of x.
  void (*predict)(View x, const double* means, const double* coefficients, MutableView result);
  // result = x - means, for contiguous rows and a padded result, which may be x.
  void (*subtract)(View x, const double* means, MutableView result);
};

}  // namespace splinefast::components
