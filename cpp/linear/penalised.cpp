#include "linear/penalised.hpp"

#include "abs/huang.hpp"

namespace splinefast {
namespace {

// The direct form is exact to the last digit, but its cost is the cube of the columns. So it is
// given up only when the penalised columns outnumber the rows by more than this.
constexpr Index most_extra_columns = 128;

// The listed columns of a, as rows, times the roots of the weights.
Matrix weighted_columns(const DenseDesign& design, const Indices& columns, Index spare_rows = 0) {
  Matrix result = Matrix::padded(std::ssize(columns) + spare_rows, design.rows);
  Vector buffer(design.rows);
  const double* roots = design.find_roots(0, design.rows, buffer.data());
  for (Index index = 0; index < std::ssize(columns); ++index) {
    copy(design.stored().transposed().row_range(columns[index], 1), result.row_range(index, 1),
         {.column_scale = roots});
  }
  return result;
}

// With z = √penalty x and the residuals e, the problem is the least norm of (z, e) for which
// [A / √penalty, I] (z, e) = b, once the free columns have been projected out of A and b.
void solve_dual(const DenseDesign& design, View b, const double* penalties, const Indices& free,
                const Indices& shrunk, Settings settings, Solution solution) {
  const Index rows = design.rows;
  const Index count = std::ssize(shrunk);
  Vector scales(count);
  for (Index index = 0; index < count; ++index) {
    scales[index] = 1 / std::sqrt(penalties[shrunk[index]]);
  }
  const Matrix system = weighted_columns(design, shrunk, rows);
  const MutableView columns = system.row_range(0, count);
  copy(columns, columns, {.row_scale = scales.data()});
  fill(system.row_range(count, rows), 0);
  for (Index row = 0; row < rows; ++row) system(count + row, row) = 1;
  const Matrix sides = weighted_sides(design, b);

  const Matrix free_columns = weighted_columns(design, free);
  Vector rounding_scales;
  for (const Index column : free) rounding_scales.push_back(design.rounding_scale(column));
  const DenseDesign free_design(free_columns.transposed(), nullptr, false, rounding_scales.data());
  std::optional<Solver> free_solver;
  if (!free.empty()) {
    free_solver.emplace(free_design, settings.tolerance, Purpose::direct_use, settings.method);
    const Matrix search = free_solver->factorization().search_vectors();
    for (const MutableView vectors : {columns, MutableView(sides), columns, MutableView(sides)}) {
      project_off(search, vectors, Matrix(vectors.rows, search.rows));
    }
  }

  const Matrix part(system.rows, b.columns);
  solve_least_squares(DenseDesign(system.transposed()), sides.transposed(),
                      {default_tolerance, settings.method},
                      {part, solution.rss, solution.compatible});
  fill(solution.x, 0);
  copy(part.row_range(0, count), solution.x,
       {.destination = shrunk.data(), .row_scale = scales.data()});
  if (free.empty()) return;
  const Matrix rest = copy_of(b);
  multiply(design.stored(), solution.x, rest, Update::subtract);
  const Matrix x(free_design.columns, b.columns);
  free_solver->solve(weighted_sides(design, rest).transposed(), {x, solution.rss, nullptr});
  copy(x, solution.x, {.destination = free.data()});
}

}  // namespace

PenalisedDesign::PenalisedDesign(const Design& design, const double* penalties)
    : Design(design.rows + design.columns, design.columns, nullptr),
      design_(design),
      weights_(rows, 1),
      impulse_(2 * columns + 1),
      largest_penalty_(largest_magnitude(penalties, columns)) {
  if (design.weights != nullptr) std::copy_n(design.weights, design.rows, weights_.begin());
  std::copy_n(penalties, columns, weights_.begin() + design.rows);
  weights = weights_.data();
  impulse_[columns] = 1;
  if (design.cross_products.data == nullptr) return;
  cross_products = products_ = copy_of(design.cross_products);
  for (Index column = 0; column < columns; ++column) products_(column, column) += penalties[column];
}

void PenalisedDesign::read(Index top, MutableView target, CopyOptions options) const {
  const Index own = std::clamp<Index>(design_.rows - top, 0, target.columns);
  if (own > 0) design_.read(top, target.column_range(0, own), options);
  if (own == target.columns) return;
  if (options.column_scale != nullptr) options.column_scale += own;
  const View identity{impulse_.data() + columns, columns, columns, -1, 1};
  const Index count = target.columns - own;
  copy(identity.column_range(top + own - design_.rows, count), target.column_range(own, count),
       options);
}

// Beside long columns, penalties can be too small to make them independent. They must still decide
// how those share the fit, and a free column costs next to nothing.
double PenalisedDesign::norm_scale(Index column) const {
  return std::max(std::sqrt(weights_[design_.rows + column] / largest_penalty_), epsilon);
}

void solve_penalised(const DenseDesign& design, View b, const double* penalties, Settings settings,
                     Solution solution) {
  Indices free;
  Indices shrunk;
  for (Index column = 0; column < design.columns; ++column) {
    (penalties[column] > 0 ? shrunk : free).push_back(column);
  }
  if (std::ssize(shrunk) > design.rows + most_extra_columns) {
    solve_dual(design, b, penalties, free, shrunk, settings, solution);
    return;
  }
  const PenalisedDesign whole(design, penalties);
  const Matrix sides = Matrix::zeros(b.columns, whole.rows);
  copy(b.transposed(), sides);
  Solver(whole, settings.tolerance, Purpose::refinement, settings.method)
      .solve(sides.transposed(), solution);
}

}  // namespace splinefast
