// A matrix that the solver reads a block of rows at a time, and so never has to copy.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast {

class Design {
 public:
  Index rows;
  Index columns;
  const double* weights;  // one per row, or null
  // Column 0 is an intercept: it is taken first, and its coefficient is no part of the norm.
  bool has_intercept = false;
  // The upper triangle of AᵀWA, if the caller has it. Otherwise its data is null.
  View cross_products;

  Design(Index height, Index width, const double* row_weights)
      : rows(height), columns(width), weights(row_weights) {}
  Design(const Design&) = default;
  Design& operator=(const Design&) = default;
  virtual ~Design() = default;

  // Copies the rows from `top` on, unweighted and transposed, to the (columns, height) target.
  virtual void read(Index top, MutableView target, CopyOptions options) const = 0;

  // The squared length that a column's pivot is compared with, over its own squared length. A
  // centred column keeps the rounding errors of the larger values that it came from.
  virtual double rounding_scale(Index /*column*/) const { return 1; }

  // What a coefficient is multiplied by in the norm that chooses among equal fits. It is positive.
  virtual double norm_scale(Index /*column*/) const { return 1; }

  // The columns after any intercept, if they lie in memory. Otherwise its data is null.
  virtual View stored() const { return {}; }

  // Fills `roots` with the square roots of some weights and returns it, or null without weights.
  const double* find_roots(Index top, Index count, double* roots) const {
    if (weights == nullptr) return nullptr;
    for (Index row = 0; row < count; ++row) roots[row] = std::sqrt(weights[top + row]);
    return roots;
  }

  Index weighted_rows() const {
    if (weights == nullptr) return rows;
    return std::count_if(weights, weights + rows, [](double weight) { return weight > 0; });
  }
};

// A matrix in memory, optionally behind a column of ones.
class DenseDesign : public Design {
 public:
  explicit DenseDesign(View values, const double* row_weights = nullptr, bool intercept = false,
                       const double* rounding_scales = nullptr)
      : Design(values.rows, values.columns + (intercept ? 1 : 0), row_weights),
        values_(values),
        rounding_scales_(rounding_scales) {
    has_intercept = intercept;
  }

  void read(Index top, MutableView target, CopyOptions options) const override {
    if (has_intercept) {
      static constexpr double one = 1;
      copy({&one, 1, target.columns, 0, 0}, target, options);
      if (options.row_scale != nullptr) ++options.row_scale;
      if (options.destination != nullptr) {
        ++options.destination;
      } else {
        target = target.row_range(1, columns - 1);
      }
    }
    copy(values_.row_range(top, target.columns).transposed(), target, options);
  }

  double rounding_scale(Index column) const override {
    return rounding_scales_ != nullptr ? rounding_scales_[column] : 1;
  }

  View stored() const override { return values_; }

 private:
  View values_;
  const double* rounding_scales_;
};

// Adds AᵀWA to the upper triangle of the target, for a design that is stored.
void add_cross_products(const Design& design, MutableView target);

// Divides a design's rows into blocks that fit the cache, and the blocks evenly among workers.
// The division is fixed, so that sums over it are the same on every run.
class RowBlocks {
 public:
  RowBlocks(const Design& design, double cycles_per_row, Index most_workers = PTRDIFF_MAX)
      : rows_(design.rows),
        height_(smaller(rows_, preferred_height(design))),
        count_(divide_up(rows_, height_)),
        workers_(worker_count(smaller(count_, most_workers), cycles_per_row * rows_)) {}

  // For add_up(), with `products` a row besides those for the upper trapezoid of the total.
  static RowBlocks for_sums(const Design& design, View total, double products = 0);

  Index height() const { return height_; }
  Index count() const { return count_; }
  int workers() const { return workers_; }

  // Calls body(share) for each worker's share.
  template <class Body>
  void for_each_share(const Body& body) const {
    parallel_for(workers_, workers_, [&](Index share, int /*worker*/) { body(share); });
  }

  // Calls body(share, sum) for each share, and adds the sums' upper trapezoids to the total.
  template <class Body>
  void add_up(MutableView total, const Body& body) const {
    std::vector<Matrix> sums(workers_ - 1);
    for_each_share([&](Index share) {
      if (share > 0) sums[share - 1] = Matrix::zeros(total.rows, total.columns);
      body(share, share > 0 ? sums[share - 1] : total);
    });
    for (const Matrix& sum : sums) {
      for (Index row = 0; row < total.rows; ++row) {
        add_scaled(1, &sum(row, row), &total(row, row), total.columns - row);
      }
    }
  }

  // Calls body(top, height) for each block in a share.
  template <class Body>
  void for_each_block(Index share, const Body& body) const {
    const Index end = rows_ * (share + 1) / workers_;
    for (Index top = rows_ * share / workers_; top < end; top += height_) {
      if (count_ > few_blocks) checkpoint();
      body(top, smaller(height_, end - top));
    }
  }

 private:
  // So few are soon done, and a checkpoint reads the clock.
  static constexpr Index few_blocks = 4;

  static Index preferred_height(const Design& design);

  Index rows_;
  Index height_;
  Index count_;
  int workers_;
};

}  // namespace splinefast
