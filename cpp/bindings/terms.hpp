// Terms as NumPy records.
#pragma once

#include "basis/basis.hpp"
#include "bindings/arrays.hpp"

namespace splinefast::bindings {

inline Terms terms_of(const Contiguous<Term>& array, Index predictors) {
  Terms terms = vector_of(array);
  check_terms(terms, predictors);
  return terms;
}

}  // namespace splinefast::bindings
