// Serial kernels that centre rows as they read them.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast::components {

struct CentredKernels {
  // result = (x - means) coefficients, for one column and any layout of x.
  void (*predict)(View x, const double* means, const double* coefficients, MutableView result);
  // result = x - means, for contiguous rows and a padded result, which may be x.
  void (*subtract)(View x, const double* means, MutableView result);
};

}  // namespace splinefast::components
