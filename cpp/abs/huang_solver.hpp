// Linear equations, solved by the modified Huang recurrence as they arrive.
#pragma once

#include "abs/huang.hpp"

namespace splinefast {

enum class Verdict : std::uint8_t { new_equation, dependent, incompatible };

class HuangSolver {
 public:
  explicit HuangSolver(Index unknowns) : huang_(unknowns), x_(Matrix::zeros(1, unknowns)) {}
  // From the parts of an earlier object.
  HuangSolver(View search_vectors, View triangle, const Vector& uncertainties, View x);

  // Takes the equations a x = b in order. One is dependent if the accepted ones explain all but
  // `tolerance` of its length, or all but what errors of `precision` in them could hide.
  void add(View a, const double* b, double tolerance, double precision, Verdict* verdicts);

  const Huang& huang() const { return huang_; }
  // One row: the solution of least norm of the accepted equations.
  View x() const { return x_; }

 private:
  struct Equation {
    const double* a;
    double b;
    MutableView projection;  // off the first `projected` search vectors
    MutableView coefficients;
    Index projected;
  };

  Verdict settle(const Equation& equation, double tolerance, double precision);

  Huang huang_;
  Matrix x_;
};

}  // namespace splinefast
