#include "abs/design.hpp"

namespace splinefast {

Index RowBlocks::preferred_height(const Design& design) {
  constexpr Index depth = 160;  // of a strip in multiply()
  constexpr Index narrow = 16;  // columns, of which two such strips fit the first-level cache
  if (design.columns <= narrow) return 2 * depth;
  // Products want deep blocks, but a block should stay a small part of a wide matrix.
  constexpr Index fewest_values = 1 << 14;
  constexpr Index most_values = 1 << 17;
  const Index values = std::clamp(design.rows * design.columns / 4, fewest_values, most_values);
  return std::clamp(round_up(values / design.columns, line_size), 2 * line_size, depth);
}

RowBlocks RowBlocks::for_sums(const Design& design, View total, double products) {
  products += static_cast<double>(total.rows) * (total.columns - 0.5 * total.rows);
  // Each further worker needs sums of its own. Together those stay under a quarter of the design,
  // and where that leaves one worker, multiply() splits the products instead.
  const Index most_workers = 1 + design.rows / (4 * (total.rows + 1));
  return {design, design.columns + products / products_per_cycle, most_workers};
}

void add_cross_products(const Design& design, MutableView target) {
  const View values = design.stored();
  const RowBlocks blocks = RowBlocks::for_sums(design, target);
  blocks.add_up(target, [&](Index share, MutableView sum) {
    const Matrix upright(blocks.height(), design.columns);
    Vector buffer(design.weights != nullptr ? blocks.height() : 0);
    blocks.for_each_block(share, [&](Index top, Index count) {
      const MutableView block = upright.row_range(0, count);
      const double* roots = design.find_roots(top, count, buffer.data());
      for (Index row = 0; design.has_intercept && row < count; ++row) {
        block(row, 0) = roots != nullptr ? roots[row] : 1;
      }
      copy(values.row_range(top, count),
           block.column_range(design.columns - values.columns, values.columns),
           {.row_scale = roots});
      multiply_upper(block.transposed(), block, sum, Update::add);
    });
  });
}

}  // namespace splinefast
