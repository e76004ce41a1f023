// Principal components and partial least squares: fitting, cross-validating and applying them.
#pragma once

#include "components/sample.hpp"

namespace splinefast::components {

enum class Method : std::uint8_t { principal, partial };

struct Settings {
  Method method;
  bool scale;
  Index count;  // the most components
};

// Scores are ((x - mean) / scale) directionsᵀ. Deviations divide by rows - 1.
struct Model {
  Vector means;       // of the predictors and then the responses
  Vector deviations;  // likewise, and 0 for constants
  // One row or entry for each component.
  Matrix directions;
  Matrix loadings;           // the regression of the scaled predictors on the scores
  Matrix response_loadings;  // the regression of the responses on the scores
  Vector score_deviations;
  Vector predictor_shares;  // of the total variance
  Matrix response_shares;
  // One entry for each response.
  Vector residual_shares;
};

Model fit(const Sample& sample, Settings settings);

struct Validation {
  // (components + 1, responses): squared errors, as shares of each response's sum of squares.
  Matrix errors;
  // Rows that are not in those sums, as only a fit without them would be accurate.
  Indices skipped;
  // The fewest components that any of the other folds had.
  Index fewest;
};

// A fold with fewer components than the whole sample repeats its last prediction.
Validation leave_one_out(const Sample& sample, Settings settings);

// result = (x - means) matrix. Centring first keeps large means from costing accuracy.
void project(View x, const double* means, View matrix, MutableView result);

}  // namespace splinefast::components
