#include "components/eigen.hpp"

#include <compare>

#include "components/implicit_ql.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {

void multiply_symmetric(View a, View b, MutableView product) {
  multiply_upper(a, b, product);
  for (Index top = 0; top < product.rows; top += line_size) {
    const Index bottom = smaller(top + line_size, product.rows);
    copy(product.block(0, top, top, bottom - top).transposed(),
         product.block(top, 0, bottom - top, top));
    for (Index row = top; row < bottom; ++row) {
      for (Index column = top; column < row; ++column) product(row, column) = product(column, row);
    }
  }
}

Matrix gram_of(View rows) {
  Matrix result = Matrix::zeros(rows.rows, rows.rows);
  multiply_symmetric(rows, copy_of(rows.transposed()), result);
  return result;
}

void sort_decreasing(Indices& order, const Vector& values) {
  // A total order, so that neither ties nor a NaN can upset the sort.
  std::ranges::sort(order, [&](Index a, Index b) {
    const auto comparison = std::strong_order(values[a], values[b]);
    return comparison == 0 ? a > b : comparison > 0;
  });
}

Eigensolver::Eigensolver(Index size)
    : diagonal_(size),
      beside_(size),
      order_(first_indices(size)),
      workspace_(Matrix::zeros(3, size)) {
  // The iteration takes about size² rotations. Untouched memory is free, and growing is not.
  inverses_.reserve(2 * size * size);
}

void Eigensolver::solve(MutableView matrix) {
  reflectors_ = matrix;
  kernels<EigenKernels>().tridiagonalise(matrix, diagonal_.data(), beside_.data(), workspace_);
  inverses_.clear();
  implicit_ql(diagonal_.data(), beside_.data(), matrix.rows,
              [&](Index row, double cosine, double sine) {
                inverses_.push_back({row, row + 1, cosine, -sine});
              });
  std::ranges::reverse(inverses_);
  sort_decreasing(order_, diagonal_);
}

void Eigensolver::vectors(MutableView target) {
  // This many vectors stay in the cache while the rotations pass over them.
  constexpr Index group = 48;
  if (columns_.columns < smaller(group, target.rows)) {
    columns_ = Matrix::zeros(target.columns, smaller(group, target.rows));
  }
  for (Index first = 0; first < target.rows; first += group) {
    if (first > 0) checkpoint();
    const MutableView rows = target.row_range(first, smaller(group, target.rows - first));
    const MutableView columns = columns_.column_range(0, rows.rows);
    fill(columns, 0);
    for (Index index = 0; index < rows.rows; ++index) columns(order_[first + index], index) = 1;
    rotate(inverses_, columns);
    copy(columns.transposed(), rows);
    kernels<EigenKernels>().reflect(reflectors_, rows, true);
  }
}

EigenBatch::EigenBatch(Index size, Index vectors)
    : vectors_(vectors),
      diagonals_(size, batch_size),
      besides_(size, batch_size),
      coordinates_(size * vectors, batch_size),
      bands_(Matrix::zeros(2, size)),
      workspace_(Matrix::zeros(3, size)),
      lanes_(size * (vectors + 2), batch_size) {}

void EigenBatch::add(MutableView matrix, MutableView vectors) {
  kernels<EigenKernels>().tridiagonalise(matrix, bands_.row(0), bands_.row(1), workspace_);
  kernels<EigenKernels>().reflect(matrix, vectors, false);
  for (Index row = 0; row < matrix.rows; ++row) {
    diagonals_(row, count_) = bands_(0, row);
    besides_(row, count_) = bands_(1, row);
    for (Index vector = 0; vector < vectors_; ++vector) {
      coordinates_(row * vectors_ + vector, count_) = vectors(vector, row);
    }
  }
  ++count_;
}

void EigenBatch::solve() {
  kernels<EigenKernels>().diagonalise(diagonals_.column_range(0, std::exchange(count_, 0)),
                                      besides_, coordinates_, lanes_.data);
}

}  // namespace splinefast::components
