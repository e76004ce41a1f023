#include "components/cholesky.hpp"

#include <cmath>

#include "core/dense.hpp"

namespace splinefast::components {

bool cholesky(MutableView matrix, double least_share) {
  const Index size = matrix.rows;
  for (Index top = 0; top < size; top += line_size) {
    const MutableView band = matrix.block(top, top, smaller(line_size, size - top), size - top);
    const View above = matrix.block(0, top, top, band.columns);
    double least[line_size];
    for (Index row = 0; row < band.rows; ++row) least[row] = least_share * band(row, row);
    multiply(above.column_range(0, band.rows).transposed(), above, band, Update::subtract);
    for (Index row = 0; row < band.rows; ++row) {
      if (!(band(row, row) > least[row])) return false;
      const double inverse = 1 / std::sqrt(band(row, row));
      for (Index column = row; column < band.columns; ++column) band(row, column) *= inverse;
      for (Index below = row + 1; below < band.rows; ++below) {
        add_scaled(-band(row, below), &band(row, below), &band(below, below), band.columns - below);
      }
    }
  }
  for (Index row = 0; row < size; ++row) std::fill_n(matrix.row(row), row, 0.0);
  return true;
}

}  // namespace splinefast::components
