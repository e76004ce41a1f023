// AᵀWA in double-double. With it, refinement reads the matrix once, for AᵀWb, and iterates on these
// small products instead. That pays for itself after a few right-hand sides.
#pragma once

#include "abs/factorization.hpp"

namespace splinefast {

// Keeps a reference to the factorisation. Columns are named by its positions, and a double-double
// vector is a high and a low row.
class ExactProducts {
 public:
  // Whether they can be formed, and would by now have cost less than solving for so many sides.
  static bool would_pay(const Factorization& factorization, Index sides);

  explicit ExactProducts(const Factorization& factorization);

  // Fills the (2, columns + 1) target with AᵀWb and then bᵀWb, for b = scale × the given column.
  void project(View column, double scale, MutableView target) const;
  // Fills the (2, rank + 1) target with AᵀW(b − Ax) and then the RSS, given what project() found.
  void find_gradient(View projection, View x, MutableView target) const;
  // Of each product, relative to the lengths of its two vectors.
  double error() const;

 private:
  Matrix multiply_columns(View column, double scale, Index first) const;

  const Factorization& factorization_;
  Matrix products_;  // (2 × columns, columns): the high parts above the low ones
};

}  // namespace splinefast
