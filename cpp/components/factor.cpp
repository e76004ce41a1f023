#include "components/factor.hpp"

#include <cmath>
#include <numeric>

#include "components/eigen.hpp"
#include "components/factor_kernels.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {

Factor::Factor(const Sample& sample, Matrix compressed, bool scale)
    : scaled(scale),
      squares(sample.columns()),
      sample_(sample),
      corrections_(sample.columns()),
      lengths_(sample.columns()),
      gains_(sample.columns()),
      noise_(sample.predictors.columns, smallest_length),
      columns_(std::move(compressed)),
      height_(columns_.columns) {
  Vector heads(columns_.rows);
  Vector centred(columns_.rows);
  eliminate(0, heads.data(), centred.data());

  const Index predictors = sample.predictors.columns;
  for (Index column = 0; column < sample.columns(); ++column) {
    corrections_[column] = heads[column + 1] / heads[0];
    const double length = std::sqrt(centred[column + 1]);
    if (length > sample.tolerances[column] * std::abs(sample.shifts[column]))
      lengths_[column] = length;
    if (column < predictors) widest_spread = std::max(widest_spread, spread(column));
  }
  for (Index column = 0; column < sample.columns(); ++column) {
    if (const double length = lengths_[column]; length > 0) {
      const double wanted = scale || column >= predictors ? 1 : spread(column) / widest_spread;
      squares[column] = square(wanted);
      gains_[column] = wanted / length;
      if (column < predictors) {
        const double uncentred = gains_[column] * std::hypot(length, sample.shifts[column]);
        noise_[column] = std::max(smallest_length, sample.tolerances[column] * uncentred);
      }
    }
  }
  const MutableView values = columns_.block(1, 0, sample.columns(), height_);
  copy(values, values, {.row_scale = gains_.data()});
}

// Reflects the pivot column into the last row, and moves that row from the later columns to
// `heads`. Shrinking from the end keeps the columns aligned and padded with zeros.
void Factor::eliminate(Index pivot, double* heads, double* tail_squares) {
  --height_;
  for (Index column = pivot; column < columns_.rows; ++column) {
    heads[column] = std::exchange(columns_(column, height_), 0);
  }
  const double* tail = columns_.row(pivot);
  const Reflector reflector = make_reflector(heads[pivot], tail, dot(tail, tail, height_));

  constexpr Index slice = 256;
  const double cycles_per_column = 0.5 * height_;
  const Index later = columns_.rows - pivot - 1;
  for_row_runs(later, slice, cycles_per_column, [&](Index top, Index count) {
    const Index first = pivot + 1 + top;
    kernels<FactorKernels>().reflect(
        reflector, heads + first, columns_.block(first, 0, count, height_), tail_squares + first);
  });
}

void Factor::keep_rows() {
  const Index predictors = sample_.predictors.columns;
  const Index responses = sample_.responses.columns;
  // A triangle starts with a row for each response, in which the predictors are zero.
  const Index idle = sample_.is_tall() ? responses : 0;
  rows = copy_of(columns_.block(1, idle, predictors, height_ - idle).transposed());
  targets = copy_of(columns_.block(1 + predictors, idle, responses, height_ - idle));
  for (Index response = 0; response < responses; ++response) {
    const double* values = columns_.row(1 + predictors + response);
    unexplained.push_back(dot(values, values, idle));
  }
  columns_ = {};
}

void Factor::reduce() {
  const Index predictors = sample_.predictors.columns;
  const Index responses = sample_.responses.columns;
  // Places in columns_. Predictors before `first` are done with, and the responses start at `end`.
  Index first = 1;
  const Index end = 1 + predictors;
  Indices column_at(columns_.rows);
  Vector remaining(columns_.rows);
  Vector heads(columns_.rows);
  for (Index place = 1; place < columns_.rows; ++place) {
    column_at[place] = place - 1;
    remaining[place] = squares[place - 1];
  }
  const auto retire = [&](Index place) {
    if (place != first) {
      std::swap_ranges(columns_.row(place), columns_.row(place) + height_, columns_.row(first));
      std::swap(column_at[place], column_at[first]);
      std::swap(remaining[place], remaining[first]);
    }
    return first++;
  };

  const Matrix found = Matrix::zeros(smaller(height_, predictors), sample_.columns());
  while (height_ > 0) {
    for (Index place = first; place < end; ++place) {
      if (remaining[place] <= square(noise_[column_at[place]])) retire(place);
    }
    if (first == end) break;
    const auto start = remaining.begin();
    const Index pivot = retire(std::max_element(start + first, start + end) - start);
    eliminate(pivot, heads.data(), remaining.data());

    double* row = found.row(std::ssize(pivots));
    for (Index place = pivot; place < columns_.rows; ++place) row[column_at[place]] = heads[place];
    pivots.push_back(column_at[pivot]);
    // A column that loses a multiple of the pivot takes on that multiple of its rounding error.
    const double passed_on = noise_[column_at[pivot]] / std::abs(heads[pivot]);
    for (Index place = first; place < end; ++place) {
      double& noise = noise_[column_at[place]];
      noise = std::max(noise, passed_on * std::abs(heads[place]));
    }
    checkpoint();
  }

  std::ranges::reverse(pivots);
  const View graded = found.row_range(0, std::ssize(pivots)).upside_down();
  rows = copy_of(graded.column_range(0, predictors));
  targets = copy_of(graded.column_range(predictors, responses).transposed());
  unexplained.assign(remaining.begin() + end, remaining.end());
  columns_ = {};
}

void Factor::standardise(Index index, double* target) const {
  Index column = 0;
  for (const View& part : {sample_.predictors, sample_.responses}) {
    for (Index within = 0; within < part.columns; ++within, ++column) {
      const double shifted = part(index, within) * sample_.units[column] - sample_.shifts[column];
      target[column] = (shifted - corrections_[column]) * gains_[column] * sample_.roots[index];
    }
  }
}

double Factor::mean(Index column) const {
  return (sample_.shifts[column] + corrections_[column]) / sample_.units[column];
}

double Factor::total_squares() const {
  return std::accumulate(squares.begin(), squares.begin() + sample_.predictors.columns, 0.0);
}

Vector Factor::emphasis() const {
  Vector result(sample_.responses.columns, 1.0);
  if (scaled) return result;
  double widest = tiny;
  for (Index response = 0; response < std::ssize(result); ++response) {
    result[response] = spread(sample_.predictors.columns + response);
    widest = std::max(widest, result[response]);
  }
  for (double& value : result) value /= widest;
  return result;
}

}  // namespace splinefast::components
