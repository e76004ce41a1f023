// Least squares under linear inequalities.
#pragma once

#include "abs/factorization.hpp"
#include "linear/least_norm.hpp"

namespace splinefast {

// Fills x, for each column of b, with the shortest of the constrained minimisers. The factorisation
// is one for direct use: of the design, or of that above rows for which b is zero. Throws
// InputError, naming rows, if the constraints contradict each other.
void solve_constrained(const Factorization& factorization, const DenseDesign& design, View b,
                       Inequalities constraints, MutableView x);

}  // namespace splinefast
