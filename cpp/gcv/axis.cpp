#include "gcv/axis.hpp"

#include <cmath>

namespace splinefast {
namespace {

// Where the truncated powers turn from facing left to facing right. High powers that face a long
// tail are all but the same column, so they face away from it.
double centre_of(const double* profile, const Vector& knots, Index degree) {
  const double median = profile[median_entry];
  const double middle = profile[lower_entry] / 2 + profile[upper_entry] / 2;
  double nearest = infinity;
  for (const double knot : knots) {
    const bool is_inside = knot >= profile[lower_entry] && knot <= profile[upper_entry];
    if (is_inside && std::abs(knot - middle) < std::abs(nearest - middle)) nearest = knot;
  }
  if (degree < 2 || nearest == infinity) return median;
  // A knot faces right from the centre on, so step just past one that has the tail on its right.
  return nearest > median ? std::nextafter(nearest, infinity) : nearest;
}

}  // namespace

Axis axis_for(const double* profile, Vector knots, Index degree, bool is_linear) {
  const double distinct = profile[distinct_entry];
  double width = profile[upper_entry] - profile[lower_entry];
  if (distinct <= 1 || width <= 0) width = std::abs(profile[upper_entry]);
  Index powers = is_linear ? 1 : degree;
  while (powers > 0 && powers >= distinct) --powers;
  return {centre_of(profile, knots, degree), width > 0 ? 1 / width : 1,
          knots.empty() ? powers : degree, std::move(knots)};
}

}  // namespace splinefast
