#include "gcv/scores.hpp"

#include <cmath>

#include "abs/factorization.hpp"
#include "basis/grid.hpp"
#include "basis/spread.hpp"
#include "gcv/candidate_scores.hpp"

namespace splinefast {
namespace {

// The most columns in one batch's dictionary, whose cross-products then take 130 MB.
constexpr Index largest_dictionary = 4000;

// On a common scale, so that their sums of squares add in the caller's units.
std::vector<Axis> response_axes(const Rows& rows) {
  std::vector<Axis> axes;
  double scale = infinity;
  for (Index response = 0; response < rows.y.columns; ++response) {
    const Spread spread = spread_of(rows.y.column_range(response, 1), rows.weights);
    axes.push_back({spread.mean, 1, 1, {}});
    scale = std::min(scale, spread.scale());
  }
  for (Axis& axis : axes) axis.scale = scale;
  return axes;
}

}  // namespace

std::vector<Fit> score_candidates(const Rows& rows, double weight_unit, View knots, Index degree,
                                  const double* tolerances) {
  const Index predictors = rows.x.columns;
  require(predictors > 0 && rows.y.columns > 0 && rows.y.rows == rows.x.rows,
          "there must be predictors and responses, on the same rows");
  const Index places = knots.columns / predictors;
  const Matrix profiles(predictors, first_quantile_entry);
  profile_columns(rows.x, {}, profiles);
  const std::vector<Axis> responses = response_axes(rows);

  const auto axes_for = [&](View batch, Index most) {
    std::vector<Axis> axes;
    axes.reserve(predictors + responses.size());
    for (Index predictor = 0; predictor < predictors; ++predictor) {
      const double* profile = profiles.row(predictor);
      Vector points = distinct_values(batch.column_range(predictor * places, places), most);
      std::erase_if(points, [&](double point) { return is_sliver(profile, point, degree); });
      axes.push_back(axis_for(profile, std::move(points), degree, false));
      if (tolerances != nullptr) axes.back().coarseness = tolerances[predictor] / default_tolerance;
    }
    return axes;
  };
  std::vector<Fit> fits;
  const auto score = [&](View batch, std::vector<Axis> axes) {
    axes.insert(axes.end(), responses.begin(), responses.end());
    Sample sample(Dictionary(std::move(axes), rows.y.columns, degree), rows);
    const double scale = responses[0].scale;
    for (const Estimate& estimate : CandidateScores(sample).of(batch, places)) {
      const Fit& fit = estimate.fit;
      fits.push_back({fit.rss / scale * (weight_unit / rows.y.columns) / scale, fit.rank});
    }
  };

  // A batch costs about rows × predictors² to read, and columns² for the cross-products.
  constexpr double set_up_rows = 1000;
  const double reading = rows.x.rows + set_up_rows;
  const Index most_points =
      smaller(std::lround(std::sqrt(reading)), largest_dictionary / predictors);
  const Index size = larger(1, most_points / larger(places, 1));
  const double affordable = predictors * std::sqrt((1.0 * knots.rows / size + 1) * reading);
  std::vector<Axis> shared = axes_for(knots, 2 * largest_dictionary);
  double columns = 0;
  for (const Axis& axis : shared) columns += std::ssize(axis.knots);
  if (columns <= std::min<double>(largest_dictionary, affordable)) {
    score(knots, std::move(shared));
    return fits;
  }
  for (Index first = 0; first < knots.rows; first += size) {
    const View batch = knots.row_range(first, smaller(size, knots.rows - first));
    score(batch, axes_for(batch, batch.rows * places));
    checkpoint();
  }
  return fits;
}

}  // namespace splinefast
