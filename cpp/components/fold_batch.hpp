// Products with the kernels of several folds, which are never formed.
#pragma once

#include "components/downdate.hpp"

namespace splinefast::components {

// F, with its pivots' columns last, so that each row ends in zeros that products can skip.
struct Staircase {
  explicit Staircase(const Whole& whole);

  // A few columns, without the zeros above or below them.
  struct Panel {
    Index top;
    Index left;
    Matrix values;
  };

  Index rank;
  Indices order;  // of the columns
  std::vector<Panel> panels;
  std::vector<Panel> transposed_panels;
};

// A fold's kernel is L F D Fᵀ Lᵀ, where L rotates and D rescales. Forming it costs as much as
// hundreds of products with those factors. F is the same in all folds, so a batch reads it once.
// The whole must not be saturated.
class FoldBatch {
 public:
  FoldBatch(const Staircase& factor, Index vectors);

  // Adds rows to be multiplied by a fold's kernel. All three must last until multiply().
  void add(const Downdate& fold, View vectors, MutableView images);
  // Fills in the images that were added since the last call.
  void multiply();

 private:
  struct Product {
    const Downdate* fold;
    double* image;
  };

  const Staircase& factor_;
  std::vector<Product> products_;
  Matrix vectors_;  // one row for each product
  Matrix weights_;  // those times F
};

}  // namespace splinefast::components
