#include "components/model.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {

void project(View x, const double* means, View matrix, MutableView result) {
  // A block of centred rows stays in the first-level cache, unless the rows are very long.
  const Index height = round_up(larger(1, 3000 / larger(x.columns, 1)), line_size);
  const Index task_height = 16 * height;
  const Index tasks = divide_up(x.rows, task_height);
  const double cycles = (1 + matrix.columns / 12.0) * x.rows * x.columns;
  const Matrix contiguous = copy_of(matrix);
  parallel_for(tasks, worker_count(tasks, cycles), [&](Index task, int) {
    const Matrix buffer(smaller(height, x.rows), x.columns);
    const Index end = smaller((task + 1) * task_height, x.rows);
    for (Index top = task * task_height; top < end; top += height) {
      const MutableView block = buffer.row_range(0, smaller(height, end - top));
      copy(x.row_range(top, block.rows), block);
      for (Index row = 0; row < block.rows; ++row) add_scaled(-1, means, block.row(row), x.columns);
      multiply(block, contiguous, result.row_range(top, block.rows));
    }
  });
}

}  // namespace splinefast::components
