// Wide matrices of full row rank. Factoring their rows takes a fifth of the work of the columns.
#pragma once

#include "linear/least_squares.hpp"

namespace splinefast {

// The facts of a wide design, if a few evenly spaced columns already have the rank of its rows.
std::optional<ColumnFacts> find_spanning_columns(const DenseDesign& design, Settings settings);

// x = aᵀ(aaᵀ)⁻¹b. Declines, and returns false, unless the rows are well conditioned in the caller's
// units, on which that form depends.
bool solve_by_rows(View a, View b, Method method, Solution solution);

}  // namespace splinefast
