#include "components/centred_kernels.hpp"
#include "components/model.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {
namespace {

// With more columns than this, it pays to store the centred rows and multiply them as a block.
constexpr Index few_columns = 3;

void project_in_blocks(View x, const double* means, View matrix, MutableView result) {
  // A block stays in the first-level cache, unless the rows are very long.
  const Index height = round_up(larger(1, 2000 / larger(x.columns, 1)), line_size);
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
  // A task's rows stay in the second-level cache from one column to the next.
  const Index height = round_up(larger(1, 65536 / larger(x.columns, 1)), 64);
  const Index tasks = divide_up(x.rows, height);
  const double cycles = (0.3 + matrix.columns / 12.0) * x.rows * x.columns;
  parallel_for(tasks, worker_count(tasks, cycles), [&](Index task, int) {
    const View rows = x.row_range(task * height, smaller(height, x.rows - task * height));
    const MutableView target = result.row_range(task * height, rows.rows);
    if (!thin) return project_in_blocks(rows, means, packed, target);
    for (Index column = 0; column < matrix.columns; ++column) {
      kernels<CentredKernels>().predict(rows, means, packed.row(column),
                                        target.column_range(column, 1));
    }
  });
}

}  // namespace splinefast::components
