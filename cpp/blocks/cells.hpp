// Effects that are tables of values: on a category's levels, or on a lattice of one or two inputs.
//
// A row touches at most four cells of a block, so nothing here forms a column for each cell.
#pragma once

#include <array>

#include "core/matrix.hpp"

namespace splinefast::blocks {

// One axis of a block. An input that is NaN, or is no level, has no cell.
struct Margin {
  Index input;
  Index size;
  // Values are joined by straight lines between the nodes, and held beyond them. Without nodes,
  // the input is the number of a level.
  Vector nodes;

  bool operator==(const Margin&) const = default;
};

// Its cells run fastest along the second margin, which is -1 if there is only one.
struct Block {
  std::array<Index, 2> margins;
  Index first_cell;
  Index cells;
};

class Layout {
 public:
  // Throws InputError unless each block has one or two margins, on these inputs.
  Layout(const std::vector<std::vector<Margin>>& blocks, Index inputs);

  const std::vector<Margin>& margins() const { return margins_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  Index cells() const { return cells_; }

 private:
  std::vector<Margin> margins_;  // blocks share those that are equal
  std::vector<Block> blocks_;
  Index cells_ = 0;
};

// The cells that a run of rows touch in one block: `count` for each row, with their weights.
struct Touches {
  Index count = 0;
  std::vector<std::int32_t> cells;
  Vector weights;
};

// Finds those for each block, reusing its memory from one run of rows to the next.
class Locator {
 public:
  explicit Locator(const Layout& layout) : layout_(layout), margins_(layout.margins().size()) {}

  void move_to(View x);
  // A block of two margins is worked out in the scratch.
  const Touches& touches(const Block& block, Touches& scratch) const;

 private:
  const Layout& layout_;
  std::vector<Touches> margins_;
  Vector values_;
};

// Adds each row's interpolated values to the target. `values` has an entry for each cell.
void add_lookups(View x, const Layout& layout, const double* values, double* target);

// Calls body(count), with a block's count of touches as a constant so that its loops unroll.
template <class Body>
void with_count(Index count, const Body& body) {
  if (count == 1) return body(std::integral_constant<Index, 1>{});
  if (count == 2) return body(std::integral_constant<Index, 2>{});
  body(std::integral_constant<Index, 4>{});
}

}  // namespace splinefast::blocks
