// How far a spline follows its end slopes outside the training range.
//
// Each predictor is held at some distance beyond its range, so that one wild value does little
// harm. Holding it alone would undo the cancellation between collinear effects, so it may go
// further in a row where its guide, the predictor most correlated with it, is out as well.
#pragma once

#include "basis/basis.hpp"

namespace splinefast {

// The columns of a table of reaches, which has a row for each predictor.
enum : Index {
  lower_reach_entry,
  upper_reach_entry,
  guide_entry,  // a predictor, or -1
  // The further distance for each unit that the guide is out. Negative if it moves the other way.
  lower_rate_entry,
  upper_rate_entry,
  reach_entries,
};

struct Guide {
  Index predictor = -1;
  double sign = 0;
};

// For each predictor, among those that have terms. `root` has the inner products of the terms, of
// which the first is the intercept, and the rest are in order of predictor.
std::vector<Guide> find_guides(View root, std::span<const Term> terms, Index predictors);

void place_reaches(std::span<const Term> terms, const double* coefficients, View bounds,
                   std::span<const Guide> guides, MutableView reaches);

// Throws InputError unless there is a row for each predictor, and each guide is one of them.
void check_reaches(View reaches, Index predictors);

// Clips one predictor's values, for the rows of x, to its range and its reach. Returns whether
// all were within the range.
bool hold(View x, Index predictor, View bounds, View reaches, double* values);

}  // namespace splinefast
