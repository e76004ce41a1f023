#include "abs/exact_products.hpp"

#include <cmath>

#include "abs/kernels.hpp"

namespace splinefast {
namespace {

constexpr double one = 1;
// Rows that are summed under one bound. Longer runs would lose more of the low parts.
constexpr Index height = 256;
constexpr double cycles_per_value = 0.6;

// Adds factorsᵀ a to the sums. Σ |factor × entry| is at most `size` times each column's length.
void add_products(View a, View factors, double size, const double* lengths, MutableView sums) {
  kernels<SolverKernels>().add_products({a, factors, size, lengths, sums});
}

}  // namespace

bool ExactProducts::would_pay(const Factorization& factorization, Index sides) {
  const Design& design = factorization.design();
  // Past this condition number, they would seldom settle the last digit.
  constexpr double largest_inverse_norm = 1e5;
  // Forming them takes half a pass for each column, and then spares a side about three passes.
  const bool is_repaid = sides > 3 + design.columns / 6;
  // A step on them must also cost far less than a pass.
  const bool is_tall = design.rows >= 8 * (design.columns + line_size);
  return is_repaid && is_tall && design.stored().data != nullptr && !factorization.is_rescaled() &&
         factorization.inverse_norm() <= largest_inverse_norm;
}

ExactProducts::ExactProducts(const Factorization& factorization)
    : factorization_(factorization),
      products_(2 * factorization.design().columns, factorization.design().columns) {
  const Design& design = factorization.design();
  const Index columns = design.columns;
  const Index skipped = design.has_intercept ? 1 : 0;
  const Indices positions = inverse_of(factorization.order());
  for (Index column = 0; column < columns; ++column) {
    checkpoint();
    const View values = column < skipped ? View{&one, design.rows, 1, 0, 0}
                                         : design.stored().column_range(column - skipped, 1);
    const Matrix sums = multiply_columns(values, 1, column);
    for (Index other = column; other < columns; ++other) {
      for (const Index part : {0, 1}) {
        products_(part * columns + positions[column], positions[other]) = sums(part, other);
        products_(part * columns + positions[other], positions[column]) = sums(part, other);
      }
    }
  }
}

double ExactProducts::error() const {
  // The low parts' rounding within a run of rows, and then at random over the runs.
  return square(epsilon) * (1e3 + 16 * std::sqrt(factorization_.design().rows));
}

// The weighted products of a vector with the design's columns from `first` on, and last with
// itself. They are in the design's order.
Matrix ExactProducts::multiply_columns(View column, double scale, Index first) const {
  const Design& design = factorization_.design();
  const Index columns = design.columns;
  const Index start = larger(first, design.has_intercept ? 1 : 0);
  const View stored = design.stored();
  const View matrix = stored.column_range(stored.columns - (columns - start), columns - start);
  Vector lengths(columns);
  for (Index index = 0; index < columns; ++index) lengths[index] = factorization_.length(index);

  const Index blocks = divide_up(design.rows, height);
  const int workers =
      worker_count(blocks, cycles_per_value * design.rows * (matrix.columns + line_size));
  Matrix sums = Matrix::zeros(Index{2} * workers, columns + 1);
  parallel_for(workers, workers, [&](Index share, int /*worker*/) {
    const MutableView own = sums.row_range(2 * share, 2);
    const Matrix work(3, height);
    const bool is_contiguous = matrix.column_stride == 1 || matrix.row_stride == 1;
    const Matrix buffer(is_contiguous ? 0 : height, matrix.columns);
    for (const Index block : share_of(blocks, share, workers)) {
      const Index top = block * height;
      const Index count = smaller(height, design.rows - top);
      const double* weights = design.weights != nullptr ? design.weights + top : nullptr;
      copy(column.row_range(top, count).transposed(), work, {.row_scale = &scale});
      const double size = kernels<SolverKernels>().weigh(work.column_range(0, count), weights,
                                                         own.column_range(columns, 1));
      const View factors =
          work.block(weights != nullptr ? 1 : 0, 0, weights != nullptr ? 2 : 1, count);
      View rows = matrix.row_range(top, count);
      if (buffer.rows > 0) {
        copy(rows, buffer);
        rows = buffer.row_range(0, count);
      }
      add_products(rows, factors, size, lengths.data() + start,
                   own.column_range(start, rows.columns));
      if (start > first) {
        add_products({&one, count, 1, 0, 1}, factors, size, lengths.data(), own.column_range(0, 1));
      }
    }
  });
  gather_sums(sums, 2);
  return sums;
}

void ExactProducts::project(View column, double scale, MutableView target) const {
  const Matrix sums = multiply_columns(column, scale, 0);
  const Indices& order = factorization_.order();
  for (Index position = 0; position < target.columns; ++position) {
    const Index source = position < std::ssize(order) ? order[position] : position;
    for (const Index part : {0, 1}) target(part, position) = sums(part, source);
  }
}

void ExactProducts::find_gradient(View projection, View x, MutableView target) const {
  const Index columns = products_.columns;
  const Index rank = target.columns - 1;
  // −x for the high parts of the products, and again for the low parts.
  const Matrix factors(2, 2 * columns);
  Vector lengths(columns);
  double size = 0;
  for (Index position = 0; position < columns; ++position) {
    lengths[position] = factorization_.length(factorization_.order()[position]);
    size += std::abs(x(0, position)) * lengths[position];
    for (const Index part : {0, 1}) {
      factors(part, position) = factors(part, columns + position) = -x(part, position);
    }
  }
  const Matrix gradient = copy_of(projection);
  add_products(products_, factors, size, lengths.data(), gradient.column_range(0, columns));

  // RSS = bᵀWb − xᵀ(AᵀWb) − xᵀ gradient
  const MutableView rss = gradient.column_range(columns, 1);
  const double length = 2 * std::sqrt(rss(0, 0)) + size;
  for (const View part : {projection, View(gradient)}) {
    for (const Index row : {0, 1}) {
      add_products({part.row(row), columns, 1, 1, 1}, factors.column_range(0, columns), size,
                   &length, rss);
    }
  }
  copy(gradient.column_range(0, rank), target);
  target(0, rank) = std::max(0.0, rss(0, 0) + rss(1, 0));
}

}  // namespace splinefast
