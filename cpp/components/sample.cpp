#include "components/sample.hpp"

#include <cmath>
#include <numeric>

#include "components/centred_kernels.hpp"
#include "components/cholesky.hpp"
#include "components/factor_kernels.hpp"
#include "core/dense.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {
namespace {

// The split depends on the shape alone, so results do not depend on the number of threads.
struct Chunks {
  // A chunk is long enough to outweigh merging its triangle, and few triangles are held at once.
  static constexpr Index least_height = 2048;
  static constexpr Index least_shortening = 16;
  static constexpr Index most = 32;

  Chunks(Index total, Index columns)
      : rows(total),
        height(round_up(std::max({least_height, least_shortening * columns, total / most}),
                        block_height)),
        count(divide_up(total, height)) {}

  // Calls body(chunk, top, height).
  template <class Body>
  void for_each(double cycles_per_row, const Body& body) const {
    for_row_runs(rows, height, cycles_per_row,
                 [&](Index top, Index size) { body(top / height, top, size); });
  }

  Index rows;
  Index height;
  Index count;
};

Vector shares_of(const double* weights, Index rows) {
  Vector shares(rows, 1.0 / rows);
  if (weights == nullptr) return shares;
  const double heaviest = *std::max_element(weights, weights + rows);
  for (Index row = 0; row < rows; ++row) {
    require(weights[row] > 0 && std::isfinite(weights[row]), "weights must be positive and finite");
    shares[row] = weights[row] / heaviest;
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

// Absorbs `rows` rows into the triangle. read(top, target) writes some of them, transposed.
template <class Read>
void absorb_rows(Index rows, MutableView triangle, const Read& read) {
  Matrix block(triangle.rows, block_height);
  for (Index top = 0; top < rows; top += block_height) {
    const Index height = smaller(block_height, rows - top);
    if (height < block_height) fill(block, 0);
    read(top, block.column_range(0, height));
    kernels<FactorKernels>().absorb(triangle, block);
    checkpoint();
  }
}

// The row of the intercept goes last, where Factor starts.
Matrix columns_of(View triangle) {
  Matrix result = Matrix::zeros(triangle.rows, triangle.rows);
  copy(triangle.upside_down().transposed(), result);
  return result;
}

}  // namespace

Sample::Sample(View x, View y, const double* weights, const double* own_tolerances)
    : predictors(x),
      responses(y),
      units(columns()),
      shifts(columns()),
      tolerances(columns(), rank_tolerance) {
  require(x.rows > 0 && x.columns > 0, "X is empty");
  require(y.rows == x.rows, "X and y have different numbers of rows");
  if (own_tolerances != nullptr) std::copy_n(own_tolerances, x.columns, tolerances.begin());
  roots = shares_of(weights, rows());

  const Chunks chunks(rows(), columns());
  const Matrix means = Matrix::zeros(chunks.count, columns());
  const Matrix peaks = Matrix::zeros(chunks.count, columns());
  const auto survey = kernels<FactorKernels>().survey;
  chunks.for_each(columns(), [&](Index chunk, Index top, Index height) {
    survey(x.row_range(top, height), &roots[top], means.row(chunk), peaks.row(chunk));
    survey(y.row_range(top, height), &roots[top], means.row(chunk) + x.columns,
           peaks.row(chunk) + x.columns);
  });
  for (Index column = 0; column < columns(); ++column) {
    double mean = 0;
    double peak = tiny;
    for (Index chunk = 0; chunk < chunks.count; ++chunk) {
      mean += means(chunk, column);
      peak = std::max(peak, peaks(chunk, column));
    }
    if (!std::isfinite(mean)) throw NotFiniteError();
    units[column] = unit_scale(peak);
    shifts[column] = mean * units[column];
  }
  for (double& root : roots) root = std::sqrt(root);
}

void Sample::read(Index top, MutableView target) const {
  const Index height = target.columns;
  std::copy_n(&roots[top], height, target.row(0));
  const MutableView values = target.row_range(1, columns());
  copy(predictors.row_range(top, height).transposed(), values.row_range(0, predictors.columns));
  copy(responses.row_range(top, height).transposed(),
       values.row_range(predictors.columns, responses.columns));
  kernels<FactorKernels>().centre(values, units.data(), shifts.data(), &roots[top]);
}

Matrix Sample::triangle() const {
  const Index width = columns() + 1;
  const Chunks chunks(rows(), width);
  std::vector<Matrix> triangles(chunks.count);
  chunks.for_each(0.15 * square(width), [&](Index chunk, Index first, Index height) {
    triangles[chunk] = Matrix::zeros(width, width);
    absorb_rows(height, triangles[chunk],
                [&](Index top, MutableView target) { read(first + top, target); });
  });
  for (Index chunk = 1; chunk < chunks.count; ++chunk) {
    absorb_rows(width, triangles[0], [&](Index top, MutableView target) {
      copy(triangles[chunk].row_range(top, target.columns).transposed(), target);
    });
  }
  return std::move(triangles[0]);
}

Matrix Sample::cross_products() const {
  const Index width = columns() + 1;
  const Chunks chunks(rows(), width);
  // Subtracting -1 from a column of zeros makes the intercept.
  Vector offsets{-1};
  offsets.insert(offsets.end(), shifts.begin(), shifts.end());
  std::vector<Matrix> sums(chunks.count);
  chunks.for_each(0.05 * square(width), [&](Index chunk, Index first, Index height) {
    sums[chunk] = Matrix::zeros(width, width);
    const Matrix buffer(2 * block_height, width);
    for (Index top = first; top < first + height; top += buffer.rows) {
      const MutableView block = buffer.row_range(0, smaller(buffer.rows, first + height - top));
      Index left = 1;
      for (const View& part : {predictors, responses}) {
        copy(part.row_range(top, block.rows), block.column_range(left, part.columns),
             {.column_scale = units.data() + left - 1});
        left += part.columns;
      }
      for (Index row = 0; row < block.rows; ++row) block(row, 0) = 0;
      kernels<CentredKernels>().subtract(block, offsets.data(), block);
      copy(block, block, {.row_scale = &roots[top]});
      multiply_upper(block.transposed(), block, sums[chunk], Update::add);
      checkpoint();
    }
  });
  for (Index chunk = 1; chunk < chunks.count; ++chunk) {
    add_scaled(1, sums[chunk].data, sums[0].data, width * sums[0].row_stride);
  }
  return std::move(sums[0]);
}

Matrix Sample::compress() const {
  if (is_tall()) return columns_of(triangle());
  Matrix result = Matrix::zeros(columns() + 1, rows());
  read(0, result);
  return result;
}

std::optional<Matrix> Sample::compress_roughly() const {
  const Matrix products = cross_products();
  if (!cholesky(products, 0)) return std::nullopt;
  return columns_of(products);
}

}  // namespace splinefast::components
