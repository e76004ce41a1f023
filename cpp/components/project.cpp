#include "components/centred_kernels.hpp"
#include "components/model.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {
namespace {

// With more columns than this, it pays to store the centred rows and multiply them as a block.
constexpr Index few_columns = 3;
// Unless the rows are very long, a block stays in the first-level cache, and a task's rows stay in
// the second from one column to the next.
constexpr Index block_values = 2000;
constexpr Index task_values = 1 << 16;

void project_in_blocks(View x, const double* means, View matrix, MutableView result) {
  const Index height = round_up(larger(1, block_values / larger(x.columns, 1)), line_size);
  const Matrix buffer(smaller(height, x.rows), x.columns);
  for (Index top = 0; top < x.rows; top += height) {
    const MutableView block = buffer.row_range(0, smaller(height, x.rows - top));
    View rows = x.row_range(top, block.rows);
    if (rows.column_stride != 1) {
      copy(rows, block);
      rows = block;
    }
    kernels<CentredKernels>().subtract(rows, means, block);
    multiply(block, matrix, result.row_range(top, block.rows));
  }
}

}  // namespace

void project(View x, const double* means, View matrix, MutableView result) {
  const bool thin = matrix.columns <= few_columns;
  const Matrix packed = copy_of(thin ? matrix.transposed() : matrix);
  const Index height = round_up(larger(1, task_values / larger(x.columns, 1)), 8 * line_size);
  const double cycles_per_value =
      0.3 + matrix.columns / products_per_cycle;  // to read it, and to multiply it
  for_row_runs(x.rows, height, cycles_per_value * x.columns, [&](Index top, Index count) {
    const View rows = x.row_range(top, count);
    const MutableView target = result.row_range(top, count);
    if (!thin) return project_in_blocks(rows, means, packed, target);
    for (Index column = 0; column < matrix.columns; ++column) {
      kernels<CentredKernels>().predict(rows, means, packed.row(column),
                                        target.column_range(column, 1));
    }
  });
}

}  // namespace splinefast::components
