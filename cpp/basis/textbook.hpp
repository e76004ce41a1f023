// The textbook's basis: the intercept, and then for each predictor its raw powers and a truncated
// power that faces right at each knot.
#pragma once

#include "basis/basis.hpp"

namespace splinefast {

Terms textbook_terms(const std::vector<View>& knots, Index degree);

// By predictor, sorted and distinct.
std::vector<Vector> knots_in(std::span<const Term> terms, Index predictors);

// The entries of a sparse (textbook columns, terms) matrix.
struct TextbookMap {
  Indices rows;
  Indices terms;
  Vector values;
  Index height = 1;
};

// From the coefficients of these terms to those of the textbook's on their knots, where the powers
// are of x − centre. At degree 0, a predictor that has a line keeps it.
TextbookMap textbook_map(std::span<const Term> terms, Index predictors, Index degree,
                         double centre);

}  // namespace splinefast
