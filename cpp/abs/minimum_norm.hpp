// Of all the coefficients that give one fit, those of least norm in the caller's units.
#pragma once

#include "abs/factorization.hpp"
#include "abs/kernels.hpp"

namespace splinefast {

// Fills the (columns, dependent columns) target with null vectors, in the design's order and units.
// Each is 1 on its own dependent column and 0 on the others. Entries that may be noise are zero.
void find_null_vectors(const Factorization& factorization, MutableView target);

// Solves x_basic + C x_free = z for the least norm, where C starts as the dependencies.
//
// In the caller's units the rows of [I C] can be parallel to working precision. Exchanging basic
// and free columns until no entry of C is large makes them well conditioned.
class MinimumNorm {
 public:
  // Works in `storage`, of the dependencies' shape, which may be that part of the factor itself.
  MinimumNorm(const Factorization& factorization, MutableView storage);

  // Overwrites coefficients, by position and zero on the dependent columns, with the least.
  void apply(double* coefficients) const;
  bool has_exchanged() const { return !exchanges_.empty(); }

 private:
  struct Exchange {
    Index row;
    Vector column;
  };

  Index find_exchange(Index row);
  void exchange(Index row, Index column);
  bool is_wide() const { return tableau_.rows <= tableau_.columns; }

  Vector lengths_;  // by position, in the factorisation's units
  // By slot, the basic ones first: the position there, and its length in the caller's units.
  Indices positions_;
  Vector sizes_;
  Negligible negligible_;
  // C: for unit-length columns until it is balanced, then in the caller's units.
  MutableView tableau_;
  Vector intercept_row_;
  std::vector<Exchange> exchanges_;
  Matrix factor_;  // of I + CCᵀ or I + CᵀC, whichever is smaller
};

}  // namespace splinefast
