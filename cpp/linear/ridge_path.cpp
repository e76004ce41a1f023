// A penalty λ leaves in the residuals the share λ / (s² + λ) of b along each left singular vector.
// That is written as level × shape, where the level is the share for the smallest s. An exact fit's
// errors are ratios in which the level cancels, so they have their limits at λ = 0.
#include "linear/ridge_path.hpp"

#include <numeric>

#include "abs/equilibrate.hpp"
#include "abs/huang.hpp"
#include "abs/refinement.hpp"
#include "linear/singular_basis.hpp"

namespace splinefast {
namespace {

// A row whose leverage is this close to 1 at λ = 0 is fitted exactly there.
constexpr double leverage_error = 1e-12;
// Stands in for a penalty that overflows in the unit of the basis.
constexpr double largest_penalty = 1e300;

struct Shrinkage {
  Vector levels;    // (penalties)
  Matrix shapes;    // (penalties, rank)
  Matrix inverses;  // likewise: 1 / (s² + λ)

  Shrinkage(const SingularBasis& basis, const Vector& penalties)
      : shapes(std::ssize(penalties), basis.rank()), inverses(shapes.rows, shapes.columns) {
    const Vector& squares = basis.squares();
    const double least = squares.empty() ? 1 : squares.back();
    for (Index row = 0; row < shapes.rows; ++row) {
      const double penalty =
          std::min(penalties[row] * basis.unit() * basis.unit(), largest_penalty);
      levels.push_back(penalty / (least + penalty));
      for (Index index = 0; index < shapes.columns; ++index) {
        inverses(row, index) = 1 / (squares[index] + penalty);
        shapes(row, index) = (least + penalty) * inverses(row, index);
      }
    }
  }
};

// Fills `sums` with the squared leave-one-out errors, summed over the rows. Each is a residual over
// 1 − leverage. `coordinates` holds b on the left vectors, and `remainders` the rest of b.
void sum_errors(View vectors, const Shrinkage& shrinkage, View coordinates, View remainders,
                MutableView sums) {
  constexpr Index width = 96;  // a multiple of every instruction set's tile
  const Index count = sums.rows;
  const Index blocks = divide_up(vectors.columns, width);
  constexpr double cycles_per_error = 4;
  const double cycles = static_cast<double>(vectors.columns) * count *
                        (2 * vectors.rows / products_per_cycle + cycles_per_error);
  const int workers = worker_count(blocks, cycles * sums.columns);
  // Fixed shares, so that the sums are the same on every run.
  const Matrix parts = Matrix::zeros(workers * count, sums.columns);
  parallel_for(workers, workers, [&](Index share, int /*worker*/) {
    const Matrix scaled(vectors.rows, width);
    const Matrix rooms(count, width);
    const Matrix errors(count, width);
    double spare[width];  // 1 − leverage at λ = 0
    for (const Index block : share_of(blocks, share, workers)) {
      checkpoint();
      const Index left = block * width;
      const Index size = smaller(width, vectors.columns - left);
      const View part = vectors.column_range(left, size);
      std::fill_n(spare, size, 1.0);
      for (Index index = 0; index < part.rows; ++index) {
        const double* values = part.row(index);
        double* squares = scaled.row(index);
        for (Index row = 0; row < size; ++row) spare[row] -= squares[row] = square(values[row]);
      }
      multiply(shrinkage.shapes, scaled.column_range(0, size), rooms.column_range(0, size));
      for (Index side = 0; side < sums.columns; ++side) {
        copy(part, scaled, {.row_scale = coordinates.row(side)});
        multiply(shrinkage.shapes, scaled.column_range(0, size), errors.column_range(0, size));
        const double* remainder = remainders.row(side) + left;
        for (Index penalty = 0; penalty < count; ++penalty) {
          const double level = shrinkage.levels[penalty];
          const double* room = rooms.row(penalty);
          double* error = errors.row(penalty);
          for (Index row = 0; row < size; ++row) {
            error[row] = spare[row] <= leverage_error ? error[row] / room[row]
                                                      : (remainder[row] + level * error[row]) /
                                                            (spare[row] + level * room[row]);
          }
          parts(share * count + penalty, side) += dot(error, error, size);
        }
      }
    }
  });
  fill(sums, 0);
  for (Index row = 0; row < parts.rows; ++row) {
    add_scaled(1, parts.row(row), sums.row(row % count), sums.columns);
  }
}

}  // namespace

void find_ridge_path(const DenseDesign& design, View b, const Vector& penalties, double tolerance,
                     RidgePath path) {
  require(design.rows > 0 && design.columns > 0, "the matrix is empty");
  require(b.rows == design.rows, "b needs one row for each row of the matrix");
  require(!penalties.empty(), "there are no penalties");
  const Matrix remainders = weighted_sides(design, b);
  Vector scales(b.columns);
  equilibrate(remainders, scales.data());

  const SingularBasis basis(design, tolerance, std::ranges::min(penalties));
  const Shrinkage shrinkage(basis, penalties);
  const Index rank = basis.rank();
  const Index count = std::ssize(penalties);
  const Matrix coordinates(b.columns, rank);
  project_off(basis.left_vectors(), remainders, coordinates);
  sum_errors(basis.left_vectors(), shrinkage, coordinates, remainders, path.loo);

  const auto rows = static_cast<double>(design.rows);
  const Matrix work(count, rank);
  const Vector units(design.columns, basis.unit());
  // A single side is written in place.
  const Matrix buffer(b.columns > 1 ? count : 0, design.columns);
  const MutableView x = b.columns > 1
                            ? MutableView(buffer)
                            : MutableView{path.x, count, design.columns, design.columns, 1};
  for (Index side = 0; side < b.columns; ++side) {
    copy(shrinkage.inverses, work, {.column_scale = coordinates.row(side)});
    basis.find_solutions(work, x);
    copy(shrinkage.shapes, work, {.column_scale = coordinates.row(side)});
    const double least_rss = dot(remainders.row(side), remainders.row(side), b.rows);
    const double inverse = 1 / scales[side];
    copy(x, x, {.row_scale = Vector(count, inverse).data(), .column_scale = units.data()});
    for (Index penalty = 0; penalty < count; ++penalty) {
      double* target = path.x + penalty * x.columns * b.columns + side;
      for (Index column = 0; b.columns > 1 && column < x.columns; ++column) {
        target[column * b.columns] = x(penalty, column);
      }
      const double level = shrinkage.levels[penalty];
      const double* shape = shrinkage.shapes.row(penalty);
      const double room = std::accumulate(shape, shape + rank, 0.0);
      const double rss = dot(work.row(penalty), work.row(penalty), rank);
      double gcv = (least_rss + square(level) * rss) / square(rows - rank + level * room);
      if (rank == design.rows) gcv = penalties[penalty] > 0 ? rss / square(room) : infinity;
      path.gcv(penalty, side) = rows * gcv * inverse * inverse;
      path.loo(penalty, side) = path.loo(penalty, side) / rows * inverse * inverse;
      path.df[penalty] = dot(basis.squares().data(), shrinkage.inverses.row(penalty), rank);
    }
  }
}

}  // namespace splinefast
