#include "linear/thin_product.hpp"

#include "core/dense.hpp"

namespace splinefast {

void multiply_thin(View vectors, View matrix, MutableView result) {
  constexpr Index few_vectors = 2;
  if (matrix.column_stride == 1) return multiply(vectors, matrix, result);
  if (matrix.row_stride != 1 || vectors.rows > few_vectors) {
    const Matrix transposed(result.columns, result.rows);
    multiply(matrix.transposed(), copy_of(vectors.transposed()), transposed);
    return copy(transposed.transposed(), result);
  }
  for (Index column = 0; column < matrix.columns; ++column) {
    for (Index row = 0; row < vectors.rows; ++row) {
      result(row, column) = dot(vectors.row(row), &matrix(0, column), matrix.rows);
    }
  }
}

}  // namespace splinefast
