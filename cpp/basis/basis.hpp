// Truncated power columns, and additive splines made of them.
#pragma once

#include <span>

#include "basis/kernels.hpp"
#include "core/dense.hpp"

namespace splinefast {

using Terms = std::vector<Term>;

// Throws InputError unless the degree is one that the kernels have.
void check_degree(Index degree);

// Throws InputError unless every term is well formed and names one of the predictors.
void check_terms(std::span<const Term> terms, Index predictors);

// Leaves the distinct terms, with each predictor's powers before its knots. Returns where each of
// the old ones now is.
Indices merge_terms(Terms& terms);

// Writes each term's values on the rows of x as one row of the (terms, rows) target.
void fill_transposed(View x, std::span<const Term> terms, MutableView target,
                     CopyOptions options = {});

// Fills the (rows, terms) target, whose rows or columns are contiguous.
void fill_basis(View x, std::span<const Term> terms, MutableView target);

// The sum of coefficients * terms for each row, without forming the basis. Outside its row of
// `bounds` (lower, upper), a predictor follows its end slope as far as `reaches` allow: see
// reach.hpp. Throws NotFiniteError if any value of x is not finite.
void evaluate_spline(View x, std::span<const Term> terms, const double* coefficients, View bounds,
                     View reaches, double* target);

// The end slopes of some terms of one predictor. An infinite end has none.
Continuation continuation_of(std::span<const Term> terms, const double* coefficients, View bounds);

// Calls body(first, own) on each run of terms of one predictor.
template <class Body>
void for_each_effect(std::span<const Term> terms, const Body& body) {
  for (Index first = 0, end = 0; first < std::ssize(terms); first = end) {
    while (end < std::ssize(terms) && terms[end].predictor == terms[first].predictor) ++end;
    body(first, terms.subspan(first, end - first));
  }
}

}  // namespace splinefast
