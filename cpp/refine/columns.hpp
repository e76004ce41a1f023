// Inner products of one predictor's columns, from the moments on either side of their origins.
//
// A column is (x − origin)^power on one side of its origin, or on both. Its sign does not matter,
// as only spans are compared. Value is a double, or a pack of them for several origins at once.
#pragma once

#include "basis/kernels.hpp"

namespace splinefast::refine {

inline constexpr Index most_moments = 2 * highest_degree + 1;

struct Column {
  Index power;
  Index side;  // as for Term
  double origin;
  // Σ weight × ((x − origin) × scale)^order, over the rows where the column is on, and off.
  double inside[most_moments];
  double outside[most_moments];
};

// Σ (u + shift)^power u^order, given the moments of u from that order on.
template <class Value, class Moment>
SPLINEFAST_INLINE Value shifted_moment(const Moment* moments, Index power, Value shift) {
  constexpr double binomials[highest_degree + 1][highest_degree + 1] = {
      {1}, {1, 1}, {1, 2, 1}, {1, 3, 3, 1}, {1, 4, 6, 4, 1}, {1, 5, 10, 10, 5, 1}};
  Value total = moments[0] - Value{};
  for (Index order = 1; order <= power; ++order) {
    total = total * shift + binomials[power][order] * moments[order];
  }
  return total;
}

// Of `column` with another, whose origin is `distance` to its right in scaled units. `is_right`
// gives the sign of that. Where one is on only within the other, no sums are subtracted.
template <class Value>
SPLINEFAST_INLINE Value inner_product(const Column& column, Index power, Index side,
                                      const Value* inside, Value distance, bool is_right) {
  const bool faces_other = is_right == (column.side > 0);
  if (column.side == 0 || (column.side == side && faces_other))
    return shifted_moment(inside + power, column.power, distance);
  if (side == 0 || column.side == side)
    return shifted_moment(column.inside + column.power, power, -distance);
  if (!faces_other) return Value{};
  return shifted_moment(inside + power, column.power, distance) -
         shifted_moment(column.outside + column.power, power, -distance);
}

}  // namespace splinefast::refine
