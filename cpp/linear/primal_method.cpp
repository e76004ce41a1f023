#include "linear/primal_method.hpp"

#include "abs/pivoted_huang.hpp"
#include "abs/solver.hpp"
#include "core/thin_kernels.hpp"

namespace splinefast {

namespace {

// A multiplier this many times its rounding error is surely not zero.
constexpr double clear_margin = 1e3;

}  // namespace

// The points at which the working rows hold as equations. Bounds fix their unknowns. The other rows
// give some of the rest, the basic ones, in terms of those that stay free.
class PrimalMethod::Face {
 public:
  Face(const PrimalMethod& owner, const Indices& working);

  // Takes out what rounding has moved x off the face.
  void restore(double* x) const;
  // The step to a minimum on the face. Returns whether there is only one.
  bool find_step(const Vector& residuals, double* step) const;
  // By slot of the working set, the u for which gᵀu is the gradient, which is overwritten.
  Vector multipliers(double* gradient) const;

 private:
  View g() const { return owner_.inequalities_.g; }
  Index basic() const { return factor_.rows; }
  View triangle() const { return factor_.column_range(0, basic()); }

  const PrimalMethod& owner_;
  const Indices& working_;
  Indices bounds_;    // slots
  Indices general_;   // slots
  Indices unknowns_;  // that no bound fixes, the basic ones first
  // The general rows on those unknowns are vectorsᵀ factor.
  Matrix vectors_;
  Matrix factor_;
};

PrimalMethod::Face::Face(const PrimalMethod& owner, const Indices& working)
    : owner_(owner), working_(working) {
  std::vector<bool> is_fixed(g().columns);
  for (Index slot = 0; slot < std::ssize(working); ++slot) {
    const Index unknown = owner.unknowns_[working[slot]];
    const bool is_bound = unknown >= 0 && !is_fixed[unknown];
    if (is_bound) is_fixed[unknown] = true;
    (is_bound ? bounds_ : general_).push_back(slot);
  }
  Indices open;
  for (Index unknown = 0; unknown < g().columns; ++unknown) {
    if (!is_fixed[unknown]) open.push_back(unknown);
  }
  Matrix columns = Matrix::padded(std::ssize(open), std::ssize(general_));
  for (Index index = 0; index < columns.rows; ++index) {
    for (Index row = 0; row < columns.columns; ++row) {
      columns(index, row) = g()(working[general_[row]], open[index]);
    }
  }
  PivotedHuang huang(std::move(columns));
  Vector floors(open.size());
  for (Index index = 0; index < std::ssize(open); ++index) {
    floors[index] = square(owner.inequalities_.tolerance) * huang.residual(index);
  }
  huang.run(Vector(open.size(), 1), floors, std::ssize(general_));
  for (const Index index : huang.order()) unknowns_.push_back(open[index]);
  vectors_ = copy_of(huang.search_vectors());
  factor_ = copy_of(huang.coefficients().transposed());
}

void PrimalMethod::Face::restore(double* x) const {
  const double* h = owner_.inequalities_.h;
  for (const Index slot : bounds_) {
    const Index row = working_[slot];
    x[owner_.unknowns_[row]] = h[row] / g()(row, owner_.unknowns_[row]);
  }
  Vector misses;
  for (const Index slot : general_) {
    misses.push_back(h[working_[slot]] - dot(g().row(working_[slot]), x, g().columns));
  }
  Vector changes(basic());
  for (Index row = 0; row < basic(); ++row) {
    changes[row] = dot(vectors_.row(row), misses.data(), vectors_.columns);
  }
  solve_upper(triangle(), changes.data());
  for (Index row = 0; row < basic(); ++row) x[unknowns_[row]] += changes[row];
}

bool PrimalMethod::Face::find_step(const Vector& residuals, double* step) const {
  const View r = owner_.r_;
  std::fill_n(step, r.columns, 0.0);
  const Index free = std::ssize(unknowns_) - basic();
  if (free == 0 || r.rows == 0) return free == 0;
  const Matrix dependencies = copy_of(factor_.column_range(basic(), free));
  back_substitute(triangle(), dependencies);
  const Matrix columns(std::ssize(unknowns_), r.rows);
  for (Index index = 0; index < columns.rows; ++index) {
    copy(r.transposed().row_range(unknowns_[index], 1), columns.row_range(index, 1));
  }
  const MutableView reduced = columns.row_range(basic(), free);
  multiply(dependencies.transposed(), columns.row_range(0, basic()), reduced, Update::subtract);
  // A column that has cancelled keeps the rounding errors of its parts.
  Vector rounding_scales(free);
  for (Index index = 0; index < free; ++index) {
    double parts = 1;
    for (Index row = 0; row < basic(); ++row) parts += square(dependencies(row, index));
    const double squares = dot(reduced.row(index), reduced.row(index), r.rows);
    if (squares <= square(default_tolerance) * parts) fill(reduced.row_range(index, 1), 0);
    rounding_scales[index] = squares > 0 ? std::max(1.0, parts / squares) : 1;
  }

  const DenseDesign design(reduced.transposed(), nullptr, false, rounding_scales.data());
  const Solver solver(design);
  Vector moves(free);
  double rss = 0;
  solver.solve(as_row(residuals.data(), r.rows).transposed(),
               {as_row(moves.data(), free).transposed(), &rss, nullptr});
  for (Index index = 0; index < free; ++index) step[unknowns_[basic() + index]] = moves[index];
  for (Index row = 0; row < basic(); ++row) {
    step[unknowns_[row]] = -dot(dependencies.row(row), moves.data(), free);
  }
  return solver.factorization().rank() == free;
}

Vector PrimalMethod::Face::multipliers(double* gradient) const {
  Vector coordinates(basic());
  for (Index row = 0; row < basic(); ++row) coordinates[row] = gradient[unknowns_[row]];
  solve_transposed(triangle(), coordinates.data());
  Vector result(working_.size());
  for (Index index = 0; index < std::ssize(general_); ++index) {
    double& multiplier = result[general_[index]];
    for (Index row = 0; row < basic(); ++row) multiplier += coordinates[row] * vectors_(row, index);
    add_scaled(-multiplier, g().row(working_[general_[index]]), gradient, g().columns);
  }
  for (const Index slot : bounds_) {
    const Index unknown = owner_.unknowns_[working_[slot]];
    result[slot] = gradient[unknown] / g()(working_[slot], unknown);
  }
  return result;
}

PrimalMethod::PrimalMethod(View r, const double* c, Inequalities inequalities)
    : r_(r), c_(c), inequalities_(inequalities), unknowns_(inequalities.g.rows) {
  for (Index row = 0; row < inequalities.g.rows; ++row) {
    unknowns_[row] = bounded_unknown(inequalities.g.row(row), r.columns);
  }
}

Vector PrimalMethod::residuals(View x) const {
  Vector result(r_.rows);
  find_overlaps(x, r_, as_row(result.data(), r_.rows));
  for (Index row = 0; row < r_.rows; ++row) result[row] = c_[row] - result[row];
  return result;
}

// The first row that the step meets, or -1, with the share of the step that reaches it.
Index PrimalMethod::find_blocking(View x, View step, const Indices& working, double& share) const {
  const auto& [g, h, tolerance] = inequalities_;
  const double least_rate = product_error * largest_magnitude(step.data, g.columns);
  Index blocking = -1;
  share = 1;
  for (Index row = 0; row < g.rows; ++row) {
    const auto product = [&, &g = g](View vector) {
      const Index unknown = unknowns_[row];
      return unknown >= 0 ? g(row, unknown) * vector(0, unknown)
                          : dot(g.row(row), vector.data, g.columns);
    };
    const double rate = -product(step);
    if (rate <= least_rate || std::ranges::binary_search(working, row)) continue;
    const double slack = std::max(0.0, product(x) - h[row]);
    if (slack >= share * rate) continue;
    share = slack / rate;
    blocking = row;
  }
  return blocking;
}

// The slot of the most negative multiplier, or -1. While steps are stalled it is the first, which
// is Bland's rule against cycling. Rounding can defeat that, so no working set is entered twice.
Index PrimalMethod::find_leaving(const Vector& multipliers, const Indices& working, double noise,
                                 bool is_stalled) {
  Indices slots = first_indices(std::ssize(working));
  std::erase_if(slots, [&](Index slot) { return !(multipliers[slot] < -noise); });
  if (!is_stalled) std::ranges::sort(slots, {}, [&](Index slot) { return multipliers[slot]; });
  for (const Index slot : slots) {
    Indices rest = working;
    rest.erase(rest.begin() + slot);
    if (visited_.insert(std::move(rest)).second) return slot;
  }
  return -1;
}

bool PrimalMethod::run(MutableView x, Indices& working) {
  std::ranges::sort(working);
  const Matrix step = Matrix::zeros(1, r_.columns);
  const double target = safe_length(c_, r_.rows);
  for (bool is_stalled = false;; checkpoint()) {
    const Face face(*this, working);
    face.restore(x.data);
    const bool is_unique = face.find_step(residuals(x), step.data);
    double share = 1;
    const Index blocking = find_blocking(x, step, working, share);
    add_scaled(share, step.data, x.data, x.columns);
    if (blocking >= 0) {
      working.insert(std::ranges::upper_bound(working, blocking), blocking);
      is_stalled = share == 0;
      continue;
    }

    const Vector left = residuals(x);
    fill(step, 0);
    kernels<ThinKernels>().combine(-1, as_row(left.data(), r_.rows), r_, step);
    const Vector multipliers = face.multipliers(step.data);
    const double noise = product_error * (target + safe_length(x.data, x.columns));
    const Index leaving = find_leaving(multipliers, working, noise, is_stalled);
    if (leaving < 0) {
      return is_unique &&
             std::ranges::all_of(multipliers, [&](double u) { return u > clear_margin * noise; });
    }
    working.erase(working.begin() + leaving);
  }
}

}  // namespace splinefast
