#include "abs/pivoted_huang.hpp"

#include <cmath>

#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "core/thin_kernels.hpp"

namespace splinefast {
namespace {

// Vectors keep their order while their score is this share of the best, so it is the later of two
// like vectors that is called dependent.
constexpr double share_to_enter = 0.25;
// A residual that updates have brought down by this much has lost half its digits.
constexpr double share_to_measure = 1e-8;
// Work within a panel is slow, but each panel is a pass over all the vectors. So panels are wide
// only if the vectors have too many values for the second-level cache.
constexpr Index narrow_panel = 8;
constexpr Index wide_panel = 32;
constexpr Index cached_values = 1 << 18;
// With so few values a panel is soon done, and a checkpoint reads the clock.
constexpr Index few_values = 1 << 14;

}  // namespace

PivotedHuang::PivotedHuang(Matrix vectors)
    : vectors_(std::move(vectors)), order_(first_indices(vectors_.rows)), states_(vectors_.rows) {
  for (Index position = 0; position < vectors_.rows; ++position) measure(position);
}

void PivotedHuang::measure(Index position) {
  const double* vector = vectors_.row(position);
  states_[position].residual = states_[position].measured = dot(vector, vector, vectors_.columns);
}

void PivotedHuang::swap(Index first, Index second) {
  if (first == second) return;
  for (const MutableView& part : {MutableView(vectors_), MutableView(coefficients_)}) {
    std::swap_ranges(part.row(first), part.row(first) + part.columns, part.row(second));
  }
  std::swap(states_[first], states_[second]);
  std::swap(order_[first], order_[second]);
}

// Moves up to `most` of the best vectors to the front, and returns how many. They are the first
// that are good enough, or with `spread` they are spaced evenly among those.
Index PivotedHuang::gather_panel(Index most, bool spread, double& best) {
  const auto score = [&](Index position) { return states_[position].score(residual(position)); };
  best = 0;
  for (Index position = rank_; position < vectors_.rows; ++position) {
    best = std::max(best, score(position));
  }
  eligible_.clear();
  for (Index position = rank_; best > 0 && position < vectors_.rows; ++position) {
    if (score(position) >= share_to_enter * best) eligible_.push_back(position);
    if (!spread && std::ssize(eligible_) == most) break;
  }
  const Index count = smaller(most, std::ssize(eligible_));
  for (Index slot = 0; slot < count; ++slot) {
    swap(rank_ + slot, eligible_[slot * std::ssize(eligible_) / count]);
  }
  return count;
}

// A vector that loses too much to the rest of its panel is left as it was, for a later one.
void PivotedHuang::take_panel(Index count, double least_score) {
  const Index first = rank_;
  project_again(search_vectors(), vectors_.row_range(first, count),
                coefficients_.row_range(first, count), scratch_);
  for (Index position = first; position < first + count; ++position) {
    const View search = vectors_.row_range(first, rank_ - first);
    const double left = kernels<ThinKernels>().project_twice(
        search, vectors_.row(position), trial_.data, &coefficients_(position, first));
    if (!(states_[position].score(left) > least_score)) {
      // With nothing before it in the panel, it has only been measured anew.
      if (search.rows == 0) states_[position].residual = states_[position].measured = left;
      continue;
    }
    swap(rank_, position);
    const double pivot = coefficients_(rank_, rank_) = std::sqrt(left);
    const double inverse = 1 / pivot;
    copy(trial_, vectors_.row_range(rank_++, 1), {.row_scale = &inverse});
  }
  project_rest(first);
}

void PivotedHuang::project_rest(Index first) {
  const Index waiting = vectors_.rows - rank_;
  const MutableView removed = coefficients_.block(rank_, first, waiting, rank_ - first);
  project_off(vectors_.row_range(first, removed.columns), vectors_.row_range(rank_, waiting),
              removed);
  for (Index position = rank_; position < vectors_.rows; ++position) {
    State& state = states_[position];
    const double* parts = removed.row(position - rank_);
    for (Index index = 0; index < removed.columns; ++index) state.residual -= square(parts[index]);
    if (state.residual < share_to_measure * state.measured) measure(position);
  }
}

void PivotedHuang::run(const Vector& priorities, const Vector& floors, Index rank_limit,
                       Index fixed) {
  for (Index index = 0; index < vectors_.rows; ++index) {
    states_[index].priority = priorities[index];
    states_[index].floor = floors[index];
  }
  rank_limit = smaller(rank_limit, smaller(vectors_.rows, vectors_.columns));
  const Index values = vectors_.rows * vectors_.columns;
  const Index widest = values > cached_values ? wide_panel : narrow_panel;
  coefficients_ = Matrix::zeros(vectors_.rows, rank_limit);
  scratch_ = Matrix(widest, rank_limit);
  trial_ = Matrix::zeros(1, vectors_.columns);
  eligible_.reserve(vectors_.rows);

  if (fixed > 0) take_panel(smaller(fixed, rank_limit), 0);
  // Neighbours are often alike, as in spectra. Once they crowd each other out, panels are narrowed
  // and drawn from farther apart.
  bool is_crowded = false;
  for (Index width = widest; rank_ < rank_limit;) {
    if (values > few_values) checkpoint();
    double best = 0;
    const Index count = gather_panel(smaller(width, rank_limit - rank_), is_crowded, best);
    if (count == 0) break;
    const Index before = rank_;
    take_panel(count, safe_share * best);
    is_crowded = 2 * (rank_ - before) <= count;
    width = is_crowded ? larger(2, width / 2) : smaller(widest, 2 * width);
  }
}

}  // namespace splinefast
