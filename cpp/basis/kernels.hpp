// The inner loops over one predictor's values.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

inline constexpr Index highest_degree = 5;

// One basis column, as a function of u = (x − origin) * scale.
//   side  0: u^power, which is the intercept at power 0
//   side  1: u^power where x ≥ origin, and otherwise 0
//   side -1: (−u)^power where x < origin, and otherwise 0
struct Term {
  Index predictor;
  Index power;
  Index side;
  double origin;
  double scale;
};

// How one predictor's effect continues outside [lower, upper]: along these slopes.
struct Continuation {
  double lower;
  double upper;
  double lower_slope;
  double upper_slope;
};

struct Extremes {
  double lower;
  double upper;
};

struct BasisKernels {
  // Of at least one value.
  Extremes (*extremes)(const double* x, Index size);
  // The least value that is not under the floor.
  double (*least_from)(double floor, const double* x, Index size);
  // target = term(x) * factor, times row_factors unless that is null.
  void (*fill_term)(const Term& term, const double* x, Index size, double factor,
                    const double* row_factors, double* target);
  // sums += the combination of terms, all of one predictor.
  void (*add_effect)(const Term* terms, const double* coefficients, Index count,
                     const Continuation& continuation, const double* x, Index size, double* sums);
  // sums += the squares of each column, for contiguous rows.
  void (*add_squares)(View values, double* sums);
};

}  // namespace splinefast
