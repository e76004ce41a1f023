// Linear and quadratic forms in a spline's terms at many rows, without forming the basis.
#pragma once

#include "basis/basis.hpp"

namespace splinefast {

// The rows of the result, where f holds the terms' values at one row of x.
enum : Index { variance_row, length_row, first_value_row };

// Fills the target's rows with |f factor|², |f * scales|², and f times each row of `coefficients`.
// `scales` may be null. `factor` is (terms, any), and costs only as much as it has after each row's
// leading zeros. `bounds` and `reaches` are as for evaluate_spline.
void evaluate_forms(View x, std::span<const Term> terms, View bounds, View reaches,
                    View coefficients, View factor, const double* scales, MutableView target);

}  // namespace splinefast
