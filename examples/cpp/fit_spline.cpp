// Fits a linear spline with the kernels alone: no Python and no BLAS.
#include <cmath>
#include <cstdio>

#include "abs/solver.hpp"
#include "basis/basis.hpp"

int main() {
  using namespace splinefast;
  constexpr Index rows = 100;
  const Matrix x(rows, 1);
  const Matrix y(rows, 1);
  for (Index row = 0; row < rows; ++row) {
    x(row, 0) = row / 10.0;
    y(row, 0) = std::abs(x(row, 0) - 4);
  }

  // Predictor, power, side, origin and scale, for 1, x and (x − 4)₊.
  const Terms terms{{0, 0, 0, 0, 1}, {0, 1, 0, 0, 1}, {0, 1, 1, 4, 1}};
  const Matrix basis(rows, 3);
  fill_basis(x, terms, basis);

  const DenseDesign design(basis);
  const Matrix coefficients(3, 1);
  double rss = 0;
  Solver(design).solve(y, {coefficients, &rss, nullptr});
  std::printf("y = %g %+g x %+g (x - 4)+\n", coefficients(0, 0), coefficients(1, 0),
              coefficients(2, 0));
}
