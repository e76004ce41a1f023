#pragma once

#include "core/view.hpp"

namespace splinefast::components {

// Replaces a symmetric matrix, given by its upper triangle, with the upper triangular R of RᵀR.
// Gives up, and returns false, at a pivot that is no more than `least_share` of its diagonal entry.
bool cholesky(MutableView matrix, double least_share);

}  // namespace splinefast::components
