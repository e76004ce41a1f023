#include "basis/grid.hpp"

namespace splinefast {
namespace {

bool is_well_inside(const double* profile, double knot, Index degree) {
  return knot > profile[lower_entry] + profile[rounding_entry] &&
         (degree == 0 || knot < profile[upper_entry] - profile[rounding_entry]);
}

}  // namespace

void place_grids(View profiles, const double* shares, Index degree, MutableView points) {
  for (Index predictor = 0; predictor < points.rows; ++predictor) {
    const double* profile = profiles.row(predictor);
    const double width = profile[upper_entry] - profile[lower_entry];
    double previous = -infinity;
    for (Index place = 0; place < points.columns; ++place) {
      const double point = shares != nullptr ? profile[lower_entry] + shares[place] * width
                                             : profile[first_quantile_entry + place];
      const bool is_kept = point > previous && is_well_inside(profile, point, degree);
      points(predictor, place) = is_kept ? point : not_a_number;
      previous = point;
    }
  }
}

bool is_sliver(const double* profile, double knot, Index degree) {
  const bool is_inside =
      knot > profile[lower_entry] && (degree == 0 || knot < profile[upper_entry]);
  return is_inside && !is_well_inside(profile, knot, degree);
}

}  // namespace splinefast
