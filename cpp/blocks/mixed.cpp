#include "blocks/mixed.hpp"

#include <cmath>

#include "components/cholesky.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::blocks {
namespace {

constexpr Index panel_size = 96;
// Added to the diagonal, as a share of it, so that dependent columns have a factor. One step of
// refinement then removes its effect on the others.
constexpr double least_damping = 1e-13;
// The sums cannot see a smaller share of the response's squares.
constexpr double least_unexplained = 1e-14;

// The upper factor, a panel at a time so that most of the work is large products.
bool factor_in_panels(MutableView matrix) {
  for (Index top = 0; top < matrix.rows; top += panel_size) {
    const Index height = smaller(panel_size, matrix.rows - top);
    const MutableView panel = matrix.block(top, top, height, matrix.rows - top);
    const View above = matrix.block(0, top, top, panel.columns);
    multiply_upper(above.column_range(0, height).transposed(), above, panel, Update::subtract);
    const MutableView corner = panel.column_range(0, height);
    if (!components::cholesky(corner, 0)) return false;
    eliminate(corner.transposed(), panel.column_range(height, panel.columns - height));
  }
  return true;
}

Matrix inverse_of_upper(View upper) {
  constexpr Index slice_width = 48;
  const Index size = upper.rows;
  Matrix inverse = Matrix::zeros(size, size);
  const Index slices = divide_up(size, slice_width);
  parallel_for(slices, worker_count(slices, size * square(size) / 60), [&](Index task, int) {
    const Index left = (slices - 1 - task) * slice_width;
    const Index end = smaller(left + slice_width, size);
    for (Index column = left; column < end; ++column) inverse(column, column) = 1;
    back_substitute(upper.block(0, 0, end, end), inverse.block(0, left, end, end - left));
  });
  return inverse;
}

// The inverse of the upper factor. The damping grows until there is one, and is returned.
Matrix inverse_factor(View matrix, Vector& damping) {
  const Index size = matrix.rows;
  const Matrix upper(size, size);
  damping.resize(size);
  for (Index factor = 1; factor * least_damping < 1; factor *= 100) {
    const double share = factor * least_damping;
    copy(matrix, upper);
    for (Index row = 0; row < size; ++row) {
      upper(row, row) += damping[row] = upper(row, row) > 0 ? share * upper(row, row) : 1;
    }
    if (factor_in_panels(upper)) return inverse_of_upper(upper);
  }
  throw InputError("the equations are not finite: rescale the data");
}

// x = factor factorᵀ x, for an upper triangular factor
void apply_covariance(View factor, Vector& x) {
  const Index size = factor.rows;
  Vector half(size);
  for (Index row = 0; row < size; ++row) {
    add_scaled(x[row], &factor(row, row), &half[row], size - row);
  }
  for (Index row = 0; row < size; ++row) x[row] = dot(&factor(row, row), &half[row], size - row);
}

double penalty_of(const Priors& priors, Index column) {
  const Index owner = priors.owners[column];
  return owner < 0 ? 0 : 1 / (priors.variances[owner].value * priors.sizes[column]);
}

// A variance that is fixed at a size that no data could match stands for no prior at all.
bool is_unshrunk(const Priors& priors, Index column) {
  constexpr double as_good_as_infinite = 1e12;
  const Index owner = priors.owners[column];
  return owner < 0 || priors.variances[owner].least >= as_good_as_infinite;
}

// The diagonal block is eliminated first, at a cost in proportion to its levels.
Mode solve_given(const Equations& equations, const Priors& priors) {
  const Index size = equations.gram.rows;
  const View levels = equations.levels;
  const Matrix system = copy_of(equations.gram);
  Vector shares(levels.rows);
  const Matrix scaled(levels.rows, size + 1);
  if (levels.rows > 0) {
    for (Index level = 0; level < levels.rows; ++level) {
      shares[level] = 1 / (equations.diagonal[level] + 1 / priors.variances.back().value);
    }
    copy(levels, scaled, {.row_scale = shares.data()});
    for (Index top = 0; top < levels.rows; top += 2 * panel_size) {
      const Index height = smaller(2 * panel_size, levels.rows - top);
      multiply_upper(levels.block(top, 0, height, size).transposed(), scaled.row_range(top, height),
                     system, Update::subtract);
    }
  }
  Vector x(size);
  for (Index row = 0; row < size; ++row) {
    system(row, row) += penalty_of(priors, row);
    x[row] = system(row, size);
  }

  Mode mode;
  Vector damping;
  mode.factor = inverse_factor(system.column_range(0, size), damping);
  apply_covariance(mode.factor, x);
  Vector correction(size);
  for (Index row = 0; row < size; ++row) correction[row] = damping[row] * x[row];
  apply_covariance(mode.factor, correction);
  add_scaled(1, correction.data(), x.data(), size);

  double rss = equations.squares;  // with the penalty
  double room = equations.rows;
  for (Index row = 0; row < size; ++row) {
    const double* own = &mode.factor(row, row);
    mode.df.push_back(1 - (penalty_of(priors, row) + damping[row]) * dot(own, own, size - row));
    rss -= x[row] * equations.gram(row, size);
    if (is_unshrunk(priors, row)) room -= mode.df.back();
  }
  mode.coefficients = x;
  const Matrix spread(levels.rows, size);
  multiply(scaled.column_range(0, size), mode.factor, spread);
  for (Index level = 0; level < levels.rows; ++level) {
    const double value = scaled(level, size) - dot(scaled.row(level), x.data(), size);
    const double variance = shares[level] + dot(spread.row(level), spread.row(level), size);
    mode.coefficients.push_back(value);
    mode.level_variances.push_back(variance);
    mode.df.push_back(1 - variance / priors.variances.back().value);
    rss -= value * levels(level, size);
  }
  const double least = least_unexplained * equations.squares + std::numeric_limits<double>::min();
  mode.dispersion =
      equations.dispersion > 0 ? equations.dispersion : std::max(rss / std::max(room, 1.0), least);
  return mode;
}

// MacKay's fixed point (Neural Computation, 1992). Returns the largest move, in which a set that
// has all but vanished counts for little.
double update(const Mode& mode, Priors& priors) {
  const Index count = std::ssize(priors.variances);
  Vector squares(count);
  Vector df(count);
  for (Index column = 0; column < std::ssize(mode.df); ++column) {
    const bool is_level = column >= std::ssize(priors.owners);
    const Index owner = is_level ? count - 1 : priors.owners[column];
    if (owner < 0) continue;
    squares[owner] += square(mode.coefficients[column]) / (is_level ? 1 : priors.sizes[column]);
    df[owner] += mode.df[column];
  }
  double largest = 0;
  for (Index owner = 0; owner < count; ++owner) {
    Variance& own = priors.variances[owner];
    const double wanted = df[owner] > 0 ? squares[owner] / (mode.dispersion * df[owner]) : 0;
    const double value = std::min(std::max(wanted, own.least), own.most);
    largest = std::max(largest, std::abs(std::log(value / own.value)) * std::min(df[owner], 1.0));
    own.value = value;
  }
  return largest;
}

}  // namespace

Mode solve_mixed(const Equations& equations, Priors& priors, Index steps, double tolerance) {
  Mode mode = solve_given(equations, priors);
  for (Index step = 0; step < steps; ++step) {
    checkpoint();
    Priors next = priors;
    if (update(mode, next) < tolerance) break;
    priors = std::move(next);
    mode = solve_given(equations, priors);
  }
  return mode;
}

std::vector<Verdict> eliminate_units(const Mode& mode, const Priors& priors,
                                     std::span<const Unit> units) {
  // A unit's covariance is its rows of the factor times their transpose. Dropping another takes
  // from that, and from its coefficients, their regression on the other's.
  struct Standing {
    Matrix covariance;
    Matrix inverse;  // of its factor
    Vector scores;   // the coefficients, whitened
    double gain;
  };
  const Index size = mode.factor.rows;
  const Matrix transposed = copy_of(mode.factor.transposed());
  Vector x = mode.coefficients;
  std::vector<Standing> standings(units.size());
  std::vector<Verdict> verdicts(units.size(), {true, 0});
  const auto judge = [&](Index index) {
    const Unit& unit = units[index];
    Standing& own = standings[index];
    Vector damping;
    own.inverse = inverse_factor(own.covariance, damping);
    own.scores.resize(unit.count);
    multiply(as_row(&x[unit.first], unit.count), own.inverse,
             as_row(own.scores.data(), unit.count));
    verdicts[index].squares = dot(own.scores.data(), own.scores.data(), unit.count);
    own.gain = verdicts[index].squares / mode.dispersion / 2 - unit.gate;
    for (Index row = 0; row < unit.count && !unit.is_term; ++row) {
      own.gain += std::log(std::sqrt(penalty_of(priors, unit.first + row)) / own.inverse(row, row));
    }
  };
  const auto covariances = [&](const Unit& unit, Index left, MutableView target) {
    const Index depth = size - unit.first;
    multiply(mode.factor.block(unit.first, unit.first, unit.count, depth),
             transposed.block(unit.first, left, depth, target.columns), target);
  };
  for (Index index = 0; index < std::ssize(units); ++index) {
    standings[index].covariance = Matrix(units[index].count, units[index].count);
    covariances(units[index], units[index].first, standings[index].covariance);
    judge(index);
  }

  // Rows whose products with themselves the dropped units have taken from the covariance.
  const Matrix taken(size, size);
  for (Index height = 0; !units.empty();) {
    checkpoint();
    const Index worst =
        std::ranges::min_element(standings, {}, &Standing::gain) - standings.begin();
    if (!(standings[worst].gain < 0)) break;
    const Unit& unit = units[worst];
    const Matrix own(unit.count, size);
    covariances(unit, 0, own);
    multiply(taken.block(0, unit.first, height, unit.count).transposed(),
             taken.row_range(0, height), own, Update::subtract);
    const MutableView rows = taken.row_range(height, unit.count);
    multiply(standings[worst].inverse.transposed(), own, rows);
    multiply(as_row(standings[worst].scores.data(), unit.count), rows, as_row(x.data(), size),
             Update::subtract);
    height += unit.count;
    verdicts[worst].is_kept = false;
    standings[worst].gain = infinity;
    for (Index index = 0; index < std::ssize(units); ++index) {
      if (!verdicts[index].is_kept) continue;
      const View part = rows.column_range(units[index].first, units[index].count);
      multiply(part.transposed(), part, standings[index].covariance, Update::subtract);
      judge(index);
    }
  }
  return verdicts;
}

}  // namespace splinefast::blocks
