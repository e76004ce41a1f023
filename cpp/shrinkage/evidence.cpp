#include "shrinkage/evidence.hpp"

#include <numeric>

#include "components/cholesky.hpp"

namespace splinefast::shrinkage {
namespace {

// Penalties are whole powers of √2. The evidence cannot tell finer steps apart, and on a lattice
// rounding errors do not move the answer.
double penalty_at(Index step) { return std::exp2(step / 2.0); }
Index step_of(double penalty) { return std::lround(2 * std::log2(penalty)); }

// A chosen term is expected to explain at least the errors' variance over this, whatever the
// rows. Were it free to expect nothing, a useless term would cost nothing.
constexpr double most_chosen_penalty = 16;

// The cross-products see no less, so all such fits are perfect.
constexpr double least_unexplained = CrossProducts::unseen;

// Moves downhill from `step`, by strides that halve, and returns the value where it ends.
template <class Function>
double descend(Index& step, Index stride, Range range, const Function& function) {
  double least = function(step);
  for (; stride > 0; stride /= 2) {
    for (const Index move : {-stride, stride}) {
      const Index start = step;
      while (step + move >= range.begin && step + move < range.end) {
        const double value = function(step + move);
        if (!(value < least - least_gain)) break;
        least = value;
        step += move;
      }
      if (step != start) break;
    }
  }
  return least;
}

}  // namespace

Evidence::Evidence(const Vector& eigenvalues, TermProducts products, double rows)
    : eigenvalues_(eigenvalues),
      rows_(rows),
      products_(std::move(products)),
      total_squares_(
          std::reduce(products_.response_squares.begin(), products_.response_squares.end())),
      step_(step_of(1 / rows)),
      swept_(products_.with_terms.rows, products_.with_terms.columns),
      lost_(products_.coordinates.rows, swept_.columns),
      factor_(swept_.rows, swept_.columns) {
  Vector scales(swept_.columns, 1);
  for (Index term = 0; term < swept_.rows; ++term) {
    const double squares = products_.with_terms(term, term);
    scales[term] = squares > 0 ? 1 / std::sqrt(squares) : 0;
  }
  copy(products_.with_terms, products_.with_terms, {nullptr, scales.data(), scales.data()});
  copy(products_.coordinates, products_.coordinates, {.column_scale = scales.data()});
}

Evidence Evidence::of_response(Index response) const {
  const Index count = swept_.rows;
  const auto narrowed = [&](View all) {
    Matrix result(all.rows, count + 1);
    copy(all.column_range(0, count), result.column_range(0, count));
    copy(all.column_range(count + response, 1), result.column_range(count, 1));
    return result;
  };
  return {eigenvalues_,
          {narrowed(products_.with_terms),
           narrowed(products_.coordinates),
           {products_.response_squares[response]}},
          rows_};
}

void Evidence::sweep(const Penalties& penalties) {
  const Index count = swept_.rows;
  Vector shares;
  line_log_determinant_ = line_df_ = 0;
  for (const double value : eigenvalues_) {
    const double signal = penalties.signal(value);
    line_df_ += shares.emplace_back(signal / (1 + signal));
    line_log_determinant_ += std::log1p(signal);
  }
  const View coordinates = products_.coordinates;
  copy(coordinates, lost_, {.row_scale = shares.data()});
  copy(products_.with_terms, swept_);
  multiply_upper(coordinates.column_range(0, count).transposed(), lost_, swept_, Update::subtract);
  swept_squares_ = total_squares_;
  for (Index row = 0; row < lost_.rows; ++row) {
    swept_squares_ -=
        dot(coordinates.row(row) + count, lost_.row(row) + count, lost_.columns - count);
  }
}

double Evidence::deviance(double chosen_penalty) {
  const Index count = swept_.rows;
  copy(swept_, factor_);
  for (Index term = 0; term < count; ++term) factor_(term, term) += chosen_penalty;
  const MutableView triangle = factor_.column_range(0, count);
  const MutableView sides = factor_.column_range(count, factor_.columns - count);
  if (!components::cholesky(triangle, 0)) return infinity;
  eliminate(triangle.transposed(), sides);
  double rss = swept_squares_;
  double log_determinant = line_log_determinant_;
  double df = 1 + line_df_;
  for (Index term = 0; term < count; ++term) {
    rss -= dot(sides.row(term), sides.row(term), sides.columns);
    const double growth = square(triangle(term, term)) / chosen_penalty;
    log_determinant += std::log(growth);
    df += 1 - 1 / growth;
  }
  // The evidence alone can stay level all the way to a fit through every row, so the prior falls
  // to zero there.
  if (df >= rows_) return infinity;
  const double unexplained = total_squares_ > 0 ? rss / total_squares_ : 0;
  return (rows_ - 1) * std::log(std::max(unexplained, least_unexplained)) + log_determinant -
         2 * std::log1p(-df / rows_);
}

Estimate Evidence::best_given(Penalties penalties) {
  sweep(penalties);
  // With no terms to go by, one is expected to explain as little as any may.
  const Range range{step_of(CrossProducts::error), step_of(most_chosen_penalty / rows_) + 1};
  if (swept_.rows == 0) step_ = range.end - 1;
  constexpr Index first_stride = 4;
  const auto deviance_at = [&](Index step) { return deviance(penalty_at(step)); };
  double least = descend(step_, first_stride, range, deviance_at);
  // Terms that nearly cancel need vast coefficients, and so have a peak of their own.
  if (!penalties.has_lines() && deviance_at(range.begin) < least - least_gain) {
    step_ = range.begin;
    least = descend(step_, first_stride, range, deviance_at);
  }
  penalties.chosen = penalty_at(step_);
  return {penalties, least};
}

Estimate Evidence::best(double exponent) {
  Estimate best;
  if (eigenvalues_.empty()) return best;
  const auto visit = [&](Index step) {
    const Estimate estimate = best_given({penalty_at(step), 0, exponent});
    if (estimate.deviance < best.deviance - least_gain) best = estimate;
    return estimate.deviance;
  };
  // From lines that are all but free, to ones that are all but absent.
  const double largest = std::pow(eigenvalues_.front(), exponent);
  const double smallest = std::pow(eigenvalues_.back(), exponent);
  const Range range{step_of(std::min(smallest, largest * least_unexplained)) - step_of(rows_),
                    step_of(16 * largest)};
  // There can be a peak for each cluster of eigenvalues, so the scan passes them all. Beyond them
  // there is at most one.
  constexpr Index stride = 6;
  for (Index step = range.end - 1; step >= step_of(smallest / 8); step -= stride) visit(step);
  if (!best.penalties.has_lines()) return best;
  Index step = step_of(best.penalties.lines);
  descend(step, stride / 2, range, visit);
  return best;
}

}  // namespace splinefast::shrinkage
