// The normal equations of some terms and blocks, in one reading of the rows.
#pragma once

#include "basis/basis.hpp"
#include "blocks/cells.hpp"

namespace splinefast::blocks {

struct Columns {
  View x;
  Terms terms;
  View extra;  // (rows, any): more columns, as they stand
  const Layout& layout;
  // By block: (cells, columns), whose columns take the place of the cells. Empty keeps the cells.
  std::vector<View> directions;
  // Whether the last block has one margin of levels, and is kept apart. Its own products are then a
  // diagonal, however many levels it has.
  bool has_diagonal;
};

// The columns are the terms, the extra ones and the blocks'. The sides follow them.
struct Products {
  Matrix gram;    // (columns, columns + sides)
  Matrix levels;  // the same for the levels of the diagonal block
};

// The weights may have either sign, and do not multiply the (rows, any) sides.
Products products_of(const Columns& columns, const double* weights, View sides);

// For finding pairs: with f the columns of the blocks and r a column of the residuals, Σ r f fᵀ and
// then Σ r² f² f²ᵀ, for each column in turn. Only the upper triangles are filled in.
std::vector<Matrix> pair_scores(View x, const Layout& layout, const std::vector<View>& directions,
                                View residuals);

}  // namespace splinefast::blocks
