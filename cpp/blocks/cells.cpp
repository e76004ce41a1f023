#include "blocks/cells.hpp"

#include <functional>

#include "blocks/kernels.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::blocks {
namespace {

constexpr Index most_cells = Index{1} << 30;

void check(const Margin& margin, Index inputs) {
  const Vector& nodes = margin.nodes;
  require(margin.input >= 0 && margin.input < inputs && margin.size > 0 && margin.size < most_cells,
          "a margin names no input, or has an impossible size");
  require(nodes.empty() || (margin.size > 1 && std::ssize(nodes) == margin.size &&
                            all_finite(as_row(nodes.data(), margin.size)) &&
                            std::ranges::adjacent_find(nodes, std::greater_equal{}) == nodes.end()),
          "a margin's nodes must be finite and increasing");
}

void resize(Touches& touches, Index count, Index rows) {
  touches.count = count;
  touches.cells.resize(count * rows);
  touches.weights.resize(count * rows);
}

}  // namespace

Layout::Layout(const std::vector<std::vector<Margin>>& blocks, Index inputs) {
  for (const std::vector<Margin>& own : blocks) {
    require(own.size() == 1 || own.size() == 2, "a block must have one or two margins");
    Block block{{-1, -1}, cells_, 1};
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      check(own[axis], inputs);
      block.margins[axis] = std::ranges::find(margins_, own[axis]) - margins_.begin();
      if (block.margins[axis] == std::ssize(margins_)) margins_.push_back(own[axis]);
      block.cells *= own[axis].size;
    }
    cells_ += block.cells;
    require(cells_ < most_cells, "the blocks have too many cells");
    blocks_.push_back(block);
  }
}

void Locator::move_to(View x) {
  values_.resize(x.rows);
  for (std::size_t index = 0; index < margins_.size(); ++index) {
    const Margin& margin = layout_.margins()[index];
    Touches& own = margins_[index];
    copy(x.column_range(margin.input, 1).transposed(), as_row(values_.data(), x.rows));
    resize(own, margin.nodes.empty() ? 1 : 2, x.rows);
    if (!margin.nodes.empty()) {
      kernels<BlockKernels>().locate(margin.nodes.data(), margin.size, values_.data(), x.rows,
                                     own.cells.data(), own.weights.data());
      continue;
    }
    for (Index row = 0; row < x.rows; ++row) {
      const bool is_level = values_[row] >= 0 && values_[row] < margin.size;
      own.cells[row] = is_level ? static_cast<std::int32_t>(values_[row]) : 0;
      own.weights[row] = is_level ? 1 : 0;
    }
  }
}

const Touches& Locator::touches(const Block& block, Touches& scratch) const {
  const Touches& first = margins_[block.margins[0]];
  if (block.margins[1] < 0) return first;
  const Touches& second = margins_[block.margins[1]];
  const Index rows = std::ssize(values_);
  const Index width = layout_.margins()[block.margins[1]].size;
  resize(scratch, first.count * second.count, rows);
  for (Index left = 0; left < first.count; ++left) {
    for (Index right = 0; right < second.count; ++right) {
      for (Index row = 0; row < rows; ++row) {
        const Index own = row * first.count + left;
        const Index other = row * second.count + right;
        const Index entry = own * second.count + right;
        scratch.cells[entry] = first.cells[own] * width + second.cells[other];
        scratch.weights[entry] = first.weights[own] * second.weights[other];
      }
    }
  }
  return scratch;
}

void add_lookups(View x, const Layout& layout, const double* values, double* target) {
  constexpr Index run_rows = 256;
  const double cycles = 8.0 * (layout.blocks().size() + layout.margins().size());
  for_row_runs(x.rows, 16 * run_rows, cycles, [&](Index first, Index height) {
    Locator locator(layout);
    Touches scratch;
    for (Index top = first; top < first + height; top += run_rows) {
      const Index rows = smaller(run_rows, first + height - top);
      locator.move_to(x.row_range(top, rows));
      for (const Block& block : layout.blocks()) {
        const Touches& own = locator.touches(block, scratch);
        const double* table = values + block.first_cell;
        with_count(own.count, [&](auto count) {
          for (Index row = 0; row < rows; ++row) {
            double total = 0;
            for (Index entry = row * count; entry < (row + 1) * count; ++entry) {
              total += own.weights[entry] * table[own.cells[entry]];
            }
            target[top + row] += total;
          }
        });
      }
    }
  });
}

}  // namespace splinefast::blocks
