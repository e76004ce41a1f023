// For the source files of Factorization alone.
#pragma once

#include "abs/factorization.hpp"

namespace splinefast {

// Reads blocks of the weighted design, and projects them off the search vectors found so far.
class Factorization::Reader {
 public:
  Reader(const Factorization& owner, const Indices& order, Index height)
      : owner_(owner), positions_(inverse_of(order)), block_(std::ssize(order) + 1, height) {}

  // (columns, height), by position. Columns from `projected` on are left as they are.
  MutableView read(Index top, Index height, Index projected) {
    const Design& design = owner_.design_;
    const double* roots = design.find_roots(top, height, block_.row(design.columns));
    const MutableView block = block_.block(0, 0, design.columns, height);
    design.read(top, block,
                {positions_.data(), owner_.is_rescaled_ ? owner_.scales_.data() : nullptr, roots});
    if (owner_.rank() > 0 && projected > 0) {
      eliminate(owner_.factor_.column_range(0, projected).transposed(),
                block.row_range(0, projected));
    }
    return block;
  }

 private:
  const Factorization& owner_;
  Indices positions_;
  Matrix block_;  // the last row holds the roots of the weights
};

}  // namespace splinefast
