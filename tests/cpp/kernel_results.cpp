// Prints a result from each group of kernels, to eight digits, for comparison between processors.
#include <cmath>
#include <cstdio>
#include <random>

#include "abs/solver.hpp"
#include "basis/forms.hpp"
#include "basis/profile.hpp"
#include "basis/reach.hpp"
#include "components/model.hpp"
#include "gcv/automatic_search.hpp"
#include "gcv/fixed_search.hpp"
#include "gcv/scores.hpp"

namespace splinefast {
namespace {

constexpr Index rows = 3001;
constexpr Index predictors = 5;
constexpr Index grid_size = 13;

void print(const char* name, const Model& model) {
  std::printf("%s: rss %.8g, rank %td, knots", name, model.fit.rss, model.fit.rank);
  for (const Term& term : model.terms) {
    if (term.side != 0) std::printf(" %.8g", term.origin);
  }
  std::printf("\n");
}

// The powers of one column are ill conditioned, and the last repeats the first.
void print_least_squares(View x, View y) {
  constexpr Index degree = 11;
  const Matrix powers(rows, degree + 2);
  for (Index row = 0; row < rows; ++row) {
    powers(row, 0) = powers(row, degree + 1) = 1;
    for (Index power = 1; power <= degree; ++power) {
      powers(row, power) = powers(row, power - 1) * x(row, 0);
    }
  }
  const DenseDesign design(powers);
  const Solver solver(design);
  const Matrix solution(design.columns, 1);
  double rss = 0;
  solver.solve(y, {solution, &rss, nullptr});
  std::printf("least squares: rank %td, rss %.8g, x", solver.factorization().rank(), rss);
  for (Index column = 0; column < design.columns; ++column)
    std::printf(" %.8g", solution(column, 0));
  std::printf("\n");
}

void print_searches(View x, View y, Index degree) {
  Vector shares;
  for (Index point = 1; point <= grid_size; ++point) shares.push_back(point / (grid_size + 1.0));
  const Matrix profiles(predictors, first_quantile_entry + grid_size);
  const View grids = profiles.column_range(first_quantile_entry, grid_size);
  profile_columns(x, shares, profiles);
  std::vector<Axis> axes;
  for (Index axis = 0; axis < predictors; ++axis) {
    axes.push_back({0.5, 1, degree, Vector(grids.row(axis), grids.row(axis) + grid_size)});
  }
  axes.emplace_back();
  Sample sample(Dictionary(axes, 1, degree), {x, y});

  print("aligned", search_fixed(sample, {Indices(predictors, 2), true}).models[0]);
  print("local", search_fixed(sample, {Indices(predictors, 2)}).models[0]);
  print("exact", search_fixed(sample, {{4, 0, 0, 0, 0}}).models[0]);
  const Model automatic =
      search_automatic(sample, {Vector(predictors, 3), Vector(predictors, 1), 10, {}}, 1)[0];
  print("automatic", automatic);
  for (const Fit fit : score_candidates({x, y}, 1, grids.transposed(), degree)) {
    std::printf("%.8g ", fit.rss);
  }

  const Vector coefficients(automatic.terms.size(), 1);
  const Matrix bounds = copy_of({grids.data, predictors, 2, grids.row_stride, grid_size - 1});
  Vector values(rows);
  const Matrix reaches(bounds.rows, reach_entries);
  place_reaches(automatic.terms, coefficients.data(), bounds, std::vector<Guide>(bounds.rows),
                reaches);
  evaluate_spline(x, automatic.terms, coefficients.data(), bounds, reaches, values.data());
  std::printf("\nvalues: %.8g\n", dot(values.data(), values.data(), rows));
  const Matrix forms(first_value_row + 1, rows);
  const View factor = x.row_range(0, std::ssize(automatic.terms));
  evaluate_forms(x, automatic.terms, bounds, reaches,
                 as_row(coefficients.data(), std::ssize(coefficients)), factor, nullptr, forms);
  std::printf("variances: %.8g\n", dot(forms.row(variance_row), values.data(), rows));
}

void print_components(View x, View y) {
  using components::Method;
  const components::Sample sample(x, y, nullptr);
  for (const Method method : {Method::principal, Method::partial}) {
    const components::Settings settings{method, true, 3};
    std::printf("components: %.8g %.8g\n", fit(sample, settings).residual_shares[0],
                leave_one_out(sample, settings).errors(3, 0));
  }
}

}  // namespace
}  // namespace splinefast

int main() {
  using namespace splinefast;
  std::mt19937_64 engine;  // the standard fixes its output
  const auto uniform = [&] { return std::ldexp(engine() >> 11, -53); };
  const Matrix x(rows, predictors);
  const Matrix y(rows, 1);
  for (Index row = 0; row < rows; ++row) {
    y(row, 0) = uniform() / 4;
    for (Index axis = 0; axis < predictors; ++axis) {
      x(row, axis) = uniform();
      y(row, 0) += std::abs(x(row, axis) - 0.3 - 0.1 * axis);
    }
  }
  print_least_squares(x, y);
  print_searches(x, y, 1);
  print_searches(x, y, 3);
  print_components(x, y);
}
