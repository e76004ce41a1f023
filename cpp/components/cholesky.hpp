#pragma once

#include "core/view.hpp"

namespace splinefast::components {

// x = matrix⁻¹ x, for a symmetric matrix, which is overwritten. Returns false if a pivot is under
// `least_share` of its diagonal entry.
bool solve_positive_definite(MutableView matrix, double* x, double least_share);

}  // namespace splinefast::components
