#include "gcv/term_pool.hpp"

#include "gcv/active_set_kernels.hpp"

namespace splinefast {

TermPool::TermPool(Sample& sample, Index min_segment, const Terms& held)
    : sample_(sample),
      dictionary_(sample.dictionary()),
      products_(sample.products()),
      columns_(first_indices(dictionary_.columns())) {
  for (const Index column : columns_)
    squared_lengths_.push_back(products_.within_axis(column, column));
  prefers_reflection_.resize(dictionary_.columns());
  factors_ = Matrix(dictionary_.degree() + 2, dictionary_.columns());
  for (Index axis = 0; axis < dictionary_.predictors(); ++axis) {
    plans_.push_back(plan_for_axis(sample, axis, 1, min_segment));
    first_reflected_.push_back(size());
    // Beside the intercept, a step is the same whichever way it faces.
    if (dictionary_.degree() == 0) continue;
    for (Index knot = 0; knot < std::ssize(dictionary_.axis(axis).knots); ++knot) {
      columns_.push_back(dictionary_.first_knot_column(axis) + knot);
      const Combination parts = dictionary_.reflected(columns_.back());
      // The choice matters if the line later leaves. Facing the fewer rows does not depend on the
      // centre, and so on how the rows were read. Higher degrees need the accuracy of the column.
      const Index column = columns_.back();
      const bool faces_left = 2 * products_.tallies()(0, column) < sample.rows();
      prefers_reflection_[column] =
          dictionary_.degree() == 1 && faces_left != (dictionary_.term(column).side < 0);
      double squares = 0;
      for (Index first = 0; first < parts.size; ++first) {
        factors_(first, size() - 1 - dictionary_.columns()) = parts.factors[first];
        for (Index second = 0; second <= first; ++second) {
          squares += (first == second ? 1 : 2) * parts.factors[first] * parts.factors[second] *
                     products_.within_axis(parts.columns[first], parts.columns[second]);
        }
      }
      squared_lengths_.push_back(squares);
    }
  }
  for (const Term& term : held) {
    const Index column = dictionary_.combination(term).columns[0];
    const Index knot = column - dictionary_.first_knot_column(term.predictor);
    const bool is_turned = term.side != 0 && dictionary_.degree() > 0;
    const Index own = is_turned ? facing(term.predictor, knot, term.side) : column;
    if (!is_held(own)) held_.push_back(own);
  }
}

Term TermPool::term(Index index) const {
  Term result = dictionary_.term(columns_[index]);
  if (index >= dictionary_.columns()) result.side = -result.side;
  return result;
}

double TermPool::within_axis(Index first, Index second) const {
  const Combination left = combination(first);
  const Combination right = combination(second);
  double total = 0;
  for (Index row = 0; row < left.size; ++row) {
    for (Index column = 0; column < right.size; ++column) {
      total += left.factors[row] * right.factors[column] *
               products_.within_axis(left.columns[row], right.columns[column]);
    }
  }
  return total;
}

Range TermPool::columns(Index axis) const {
  const Index first = dictionary_.first_column(axis);
  return {first, first + dictionary_.axis(axis).width()};
}

Range TermPool::reflections(Index axis) const {
  if (axis >= dictionary_.predictors()) return {size(), size()};
  const bool is_last = axis + 1 == dictionary_.predictors();
  return {first_reflected_[axis], is_last ? size() : first_reflected_[axis + 1]};
}

Combination TermPool::combination(Index term) const {
  return term < dictionary_.columns() ? Combination{1, {term}, {1}}
                                      : dictionary_.reflected(columns_[term]);
}

Index TermPool::facing(Index axis, Index knot, Index side) const {
  const Index column = dictionary_.first_knot_column(axis) + knot;
  return dictionary_.term(column).side == side ? column : first_reflected_[axis] + knot;
}

std::vector<std::array<Index, 2>> TermPool::swamping_ends() const {
  // A normal tail has under a tenth of the squares on its side of the middle.
  constexpr double swamping_share = 0.4;
  constexpr Index fewest_knots = 6;  // two at each end, and the middle apart from them
  std::vector<std::array<Index, 2>> result;
  for (Index axis = 0; axis < dictionary_.predictors() && dictionary_.degree() > 0; ++axis) {
    const Range knots = plans_[axis].levels[0];
    if (knots.end - knots.begin < fewest_knots) continue;
    const auto swamping = [&](Index outermost, Index side) -> Index {
      const double whole = squared_lengths_[facing(axis, (knots.begin + knots.end) / 2, side)];
      // The outermost knot may lie in the gap before the far values, and see little of them.
      for (const Index knot : {outermost, outermost - side}) {
        const Index term = facing(axis, knot, side);
        if (squared_lengths_[term] > swamping_share * whole) return term;
      }
      return -1;
    };
    const std::array ends{swamping(knots.begin, -1), swamping(knots.end - 1, 1)};
    if (ends[0] >= 0 && ends[1] >= 0) result.push_back(ends);
  }
  return result;
}

void TermPool::extend(double* target) const {
  const Index columns = dictionary_.columns();
  // An axis's reflections combine the same few columns, each with a row of factors.
  const Index degree = dictionary_.degree();
  const auto reflect = kernels<ActiveSetKernels>().reflect;
  for (Index axis = 0; axis < dictionary_.predictors() && degree > 0; ++axis) {
    const Index knots = std::ssize(dictionary_.axis(axis).knots);
    if (knots == 0) continue;
    reflect(factors_.column_range(first_reflected_[axis] - columns, knots), target[0],
            target + dictionary_.first_column(axis), target + first_reflected_[axis]);
  }
}

void TermPool::price(Index axis, std::span<const Index> active, const double* full_costs,
                     double* costs) const {
  const Plan& plan = plans_[axis];
  const Index first_power = dictionary_.first_column(axis);
  const Index first_knot = dictionary_.first_knot_column(axis);
  const Index knots = std::ssize(plan.successors);
  std::copy(full_costs + first_power, full_costs + first_knot + knots, costs + first_power);
  double* const knot_costs = costs + first_knot;
  std::fill(knot_costs, knot_costs + plan.levels[0].begin, infinity);
  std::fill(knot_costs + plan.levels[0].end, knot_costs + knots, infinity);

  Index powers_missing = first_knot - first_power;
  for (const Index term : active) {
    const Index knot = columns_[term] - first_knot;
    if (columns_[term] < first_power || knot >= knots) continue;
    if (knot < 0) {
      costs[term] = infinity;
      --powers_missing;
      continue;
    }
    Index begin = knot;
    while (begin > 0 && plan.successors[begin - 1] > knot) --begin;
    std::fill(knot_costs + begin, knot_costs + plan.successors[knot], infinity);
  }
  // Powers enter in order. One alone would make the model depend on where the axis is centred.
  std::fill(costs + smaller(first_knot - powers_missing + 1, first_knot), knot_costs, infinity);
  for (Index knot = 0; knot < knots && dictionary_.degree() > 0; ++knot) {
    double& reflected = costs[first_reflected_[axis] + knot] = knot_costs[knot];
    if (powers_missing > 0) continue;
    // With every power in the model, the two ways of facing are the same, so only one is offered.
    (prefers_reflection_[first_knot + knot] ? knot_costs[knot] : reflected) = infinity;
  }
}

}  // namespace splinefast
