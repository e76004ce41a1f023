// With A = PR and c = Pᵀb, the problem is to minimise |Rx − c|. For an invertible R, that is the
// least norm of y = Rx − c under G R⁻¹ y ≥ h − G R⁻¹ c (Lawson and Hanson, 1974, chapter 23). This
// squares the condition number, so unless R is well conditioned it is damped, and the result only
// starts the primal method.
#include "linear/constrained.hpp"

#include <string>

#include "abs/equilibrate.hpp"
#include "abs/huang.hpp"
#include "linear/penalised.hpp"
#include "linear/primal_method.hpp"
#include "linear/thin_product.hpp"

namespace splinefast {
namespace {

// Added to the diagonal of RᵀR, whose entries are near 1.
constexpr double damping = 1e-8;
// The errors of a point, relative to the sizes of c and x: about epsilon times the squared
// condition number of the triangle that gave it, whether benign or damped.
constexpr double benign_error = 1e-12;
constexpr double damped_error = 1e-7;

[[noreturn]] void refuse(const Vector& certificate) {
  constexpr int most_named = 8;
  std::string rows;
  int count = 0;
  for (Index row = 0; row < std::ssize(certificate) && count <= most_named; ++row) {
    if (!(certificate[row] > 0)) continue;
    rows += (count > 0 ? ", " : "") + (count < most_named ? std::to_string(row) : "...");
    ++count;
  }
  throw InputError("the constraints are infeasible: no x satisfies row" +
                   std::string(count > 1 ? "s " : " ") + rows + " of g @ x >= h");
}

bool is_benign(const Factorization& factorization) {
  return factorization.rank() == factorization.design().columns &&
         factorization.inverse_norm() <= benign_inverse_norm;
}

// Pᵀb, with a row for each side. R⁻ᵀAᵀb spares forming P, but magnifies its errors by R's
// condition.
Matrix coordinates_of(const Factorization& factorization, const DenseDesign& design, View b) {
  const Matrix sides = weighted_sides(design, b);
  Matrix c(b.columns, factorization.rank());
  if (!is_benign(factorization) || factorization.is_rescaled()) {
    find_overlaps(sides, factorization.search_vectors().column_range(0, b.rows), c);
    return c;
  }
  // At their own sizes, the sides could overflow when they are weighted again.
  Vector scales(b.columns);
  equilibrate(sides, scales.data());
  Vector roots(design.weights != nullptr ? b.rows : 0);
  copy(sides, sides, {.column_scale = design.find_roots(0, b.rows, roots.data())});
  const Matrix products(b.columns, design.columns);
  multiply_thin(sides, design.stored(), products);
  for (Index side = 0; side < c.rows; ++side) {
    for (Index position = 0; position < c.columns; ++position) {
      c(side, position) = products(side, factorization.order()[position]) / scales[side];
    }
    solve_transposed(factorization.triangle(), c.row(side));
  }
  return c;
}

// Unknowns are scaled by powers of two, so that the columns of R have lengths near 1.
class ConstrainedSolver {
 public:
  ConstrainedSolver(const Factorization& factorization, Inequalities constraints);

  Vector solve(const double* c) const;

 private:
  void transform(const Factorization& factorization, const Vector& scales);
  bool start_from_dual(const double* c, MutableView x, Indices& working) const;
  void start_from_feasible(MutableView x, Indices& working) const;
  void shorten(const double* c, MutableView x) const;
  void clamp(Vector& x, const Indices& working) const;
  bool is_feasible(const double* x, double allowed) const;
  double misfit(const double* c, const double* x) const;

  Inequalities constraints_;
  Index size_;
  bool is_full_rank_;
  bool is_benign_;
  Vector feasible_;  // in the caller's units
  Vector scales_;    // x in the caller's units, over x here
  Matrix r_;
  Matrix g_;
  Vector h_;
  Indices unknowns_;  // for each row, see bounded_unknown
  // For the dual method: the triangle T of R, perhaps damped, the order of its columns, and G T⁻¹.
  Matrix triangle_;
  Indices order_;
  Matrix transformed_;
};

ConstrainedSolver::ConstrainedSolver(const Factorization& factorization, Inequalities constraints)
    : constraints_(constraints),
      size_(factorization.design().columns),
      is_full_rank_(factorization.rank() == size_),
      is_benign_(is_benign(factorization)),
      feasible_(size_),
      scales_(size_),
      r_(Matrix::padded(factorization.rank(), size_)),
      g_(Matrix::padded(constraints.g.rows, size_)),
      h_(g_.rows),
      unknowns_(g_.rows) {
  if (std::any_of(constraints.h, constraints.h + g_.rows, [](double h) { return h > 0; })) {
    LeastNorm start = solve_least_norm(constraints);
    if (!start.feasible) refuse(start.multipliers);
    feasible_ = std::move(start.x);
  }
  for (Index column = 0; column < size_; ++column) {
    scales_[column] = unit_scale(factorization.size(column));
  }
  copy(factorization.root(), r_, {.column_scale = scales_.data()});
  copy(constraints.g, g_, {.column_scale = scales_.data()});
  equilibrate(g_, h_.data());
  for (Index row = 0; row < g_.rows; ++row) {
    h_[row] *= constraints.h[row];
    unknowns_[row] = bounded_unknown(g_.row(row), size_);
  }
  require(all_finite(g_) && std::ranges::all_of(h_, [](double h) { return h < infinity; }),
          "the constraints overflow in the units of the columns: rescale them");

  if (is_benign_) {
    transform(factorization, scales_);
  } else if (2 * r_.rows >= size_) {
    // With a lower rank than this, few unknowns move, and the primal method is quick from afar.
    const Vector penalties(size_, damping);
    const DenseDesign design(r_);
    transform(Factorization(PenalisedDesign(design, penalties.data()), 0, Purpose::direct_use),
              Vector(size_, 1));
  }
}

void ConstrainedSolver::transform(const Factorization& factorization, const Vector& scales) {
  order_ = factorization.order();
  Vector by_position;
  for (const Index column : order_) {
    by_position.push_back(scales[column] / factorization.scales()[column]);
  }
  triangle_ = Matrix::zeros(size_, size_);
  for (Index row = 0; row < size_; ++row) {
    copy(factorization.triangle().block(row, row, 1, size_ - row),
         triangle_.block(row, row, 1, size_ - row), {.column_scale = by_position.data() + row});
  }
  transformed_ = Matrix(size_, g_.rows);
  copy(g_.transposed(), transformed_, {.destination = inverse_of(order_).data()});
  eliminate(triangle_.transposed(), transformed_);
}

// Returns false if rounding has kept the dual method from a feasible point.
bool ConstrainedSolver::start_from_dual(const double* c, MutableView x, Indices& working) const {
  if (order_.empty()) return false;
  Vector y(c, c + r_.rows);
  if (!is_benign_) {
    Vector gradient(size_);
    for (Index row = 0; row < r_.rows; ++row)
      add_scaled(c[row], r_.row(row), gradient.data(), size_);
    y.resize(size_);
    for (Index position = 0; position < size_; ++position) y[position] = gradient[order_[position]];
    solve_transposed(triangle_, y.data());
  }
  Vector bounds = h_;
  for (Index row = 0; row < size_; ++row) {
    add_scaled(-y[row], transformed_.row(row), bounds.data(), g_.rows);
  }
  const double size = safe_length(y.data(), size_);
  const LeastNorm found = solve_least_norm({transformed_.transposed(), bounds.data()});
  if (!found.feasible) return false;
  add_scaled(1, found.x.data(), y.data(), size_);
  solve_upper(triangle_, y.data());
  for (Index position = 0; position < size_; ++position) x(0, order_[position]) = y[position];
  working = found.active;

  const double error = is_benign_ ? benign_error : damped_error;
  return is_feasible(x.data, error * (size + safe_length(x.data, size_)));
}

bool ConstrainedSolver::is_feasible(const double* x, double allowed) const {
  for (Index row = 0; row < g_.rows; ++row) {
    if (!(dot(g_.row(row), x, size_) >= h_[row] - allowed)) return false;
  }
  return true;
}

void ConstrainedSolver::start_from_feasible(MutableView x, Indices& working) const {
  for (Index column = 0; column < size_; ++column)
    x(0, column) = feasible_[column] / scales_[column];
  std::vector<bool> is_fixed(size_);
  working.clear();
  for (Index row = 0; row < g_.rows; ++row) {
    const Index unknown = unknowns_[row];
    if (unknown < 0 || is_fixed[unknown] || g_(row, unknown) * x(0, unknown) > h_[row]) continue;
    is_fixed[unknown] = true;
    working.push_back(row);
  }
}

double ConstrainedSolver::misfit(const double* c, const double* x) const {
  Vector residuals(r_.rows);
  for (Index row = 0; row < r_.rows; ++row) residuals[row] = c[row] - dot(r_.row(row), x, size_);
  return safe_length(residuals.data(), r_.rows);
}

// Moves to the shortest feasible point with the same Rx, unless rounding would spoil the fit.
void ConstrainedSolver::shorten(const double* c, MutableView x) const {
  const Index rank = r_.rows;
  const Matrix g(2 * rank + g_.rows, size_);
  Vector h(g.rows);
  Vector inverse_scales(size_);
  for (Index column = 0; column < size_; ++column) inverse_scales[column] = 1 / scales_[column];
  for (Index row = 0; row < 2 * rank; ++row) {
    const double sign = row < rank ? 1 : -1;
    copy(r_.row_range(row % rank, 1), g.row_range(row, 1),
         {.row_scale = &sign, .column_scale = inverse_scales.data()});
    h[row] = sign * dot(r_.row(row % rank), x.data, size_);
  }
  copy(constraints_.g, g.row_range(2 * rank, g_.rows));
  std::copy_n(constraints_.h, g_.rows, h.begin() + 2 * rank);
  LeastNorm found = solve_least_norm({g, h.data()});
  if (!found.feasible) return;
  for (Index column = 0; column < size_; ++column) found.x[column] *= inverse_scales[column];
  const double allowed = benign_error * (safe_length(c, rank) + safe_length(x.data, size_));
  if (!is_feasible(found.x.data(), allowed)) return;
  Indices working;
  for (const Index row : found.active) {
    if (row >= 2 * rank) working.push_back(row - 2 * rank);
  }
  clamp(found.x, working);
  if (misfit(c, found.x.data()) <= misfit(c, x.data) + allowed) std::ranges::copy(found.x, x.data);
}

// Bounds on single unknowns hold exactly, and those in the working set as equations.
void ConstrainedSolver::clamp(Vector& x, const Indices& working) const {
  // Adding zero turns a bound of −0 into 0.
  const auto settle = [&](Index row) {
    x[unknowns_[row]] = h_[row] / g_(row, unknowns_[row]) + 0.0;
  };
  for (const Index row : working) {
    if (unknowns_[row] >= 0) settle(row);
  }
  for (Index row = 0; row < g_.rows; ++row) {
    if (unknowns_[row] >= 0 && g_(row, unknowns_[row]) * x[unknowns_[row]] <= h_[row]) settle(row);
  }
}

Vector ConstrainedSolver::solve(const double* c) const {
  const Matrix x = Matrix::zeros(1, size_);
  Indices working;
  const bool is_near = start_from_dual(c, x, working);
  if (!is_near) start_from_feasible(x, working);
  if (!is_near || !is_benign_) {
    const bool is_unique =
        PrimalMethod(r_, c, {g_, h_.data(), constraints_.tolerance}).run(x, working);
    if (!is_unique && !is_full_rank_) shorten(c, x);
    working.clear();
  }
  Vector result(x.data, x.data + size_);
  clamp(result, working);
  for (Index column = 0; column < size_; ++column) result[column] *= scales_[column];
  return result;
}

}  // namespace

void solve_constrained(const Factorization& factorization, const DenseDesign& design, View b,
                       Inequalities constraints, MutableView x) {
  require(constraints.g.columns == x.rows, "g needs one column for each column of the matrix");
  const ConstrainedSolver solver(factorization, constraints);
  const Matrix c = coordinates_of(factorization, design, b);
  require(all_finite(c), "b overflows: rescale it");
  for (Index side = 0; side < b.columns; ++side) {
    const Vector found = solver.solve(c.row(side));
    for (Index row = 0; row < x.rows; ++row) x(row, side) = found[row];
  }
  require(all_finite(x), "the solution overflows: rescale the problem");
}

}  // namespace splinefast
