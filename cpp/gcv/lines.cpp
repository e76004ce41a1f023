#include "gcv/lines.hpp"

#include <cmath>

#include "abs/factorization.hpp"

namespace splinefast {
namespace {

// Neighbours are sought this many places ahead, so that the work grows only as the predictors do.
constexpr Index farthest_neighbour = 2048;

}  // namespace

Lines::Lines(Sample& sample) : sample_(sample) {
  const Dictionary& dictionary = sample.dictionary();
  const CrossProducts& products = sample.products();
  const double weight = products.within_axis(0, 0);
  for (Index axis = 0; axis < dictionary.predictors(); ++axis) {
    const Index column = dictionary.axis(axis).powers > 0 ? dictionary.first_column(axis) : 0;
    const double mean = products.within_axis(0, column) / weight;
    const double squares = products.within_axis(column, column);
    const double centred = squares - weight * square(mean);
    const double rounding =
        CrossProducts::unseen + square(default_tolerance) * dictionary.axis(axis).rounding_scale();
    columns_.push_back(column);
    means_.push_back(mean);
    scales_.push_back(centred > rounding * squares ? 1 / std::sqrt(centred) : 0);
  }
}

void Lines::read(Index top, MutableView target, double weight_power) const {
  const Rows& rows = sample_.data();
  const Index count = size();
  Vector centres(count);
  Vector scales(count);
  for (Index line = 0; line < count; ++line) {
    centres[line] = sample_.dictionary().axis(line).centre;
    scales[line] = sample_.dictionary().axis(line).scale;
  }
  copy(rows.x.row_range(top, target.rows), target);
  for (Index row = 0; row < target.rows; ++row) {
    const double weight = rows.weights != nullptr ? rows.weights[top + row] : 1;
    const double factor = weight_power == 1 ? weight : std::sqrt(weight);
    double* values = target.row(row);
    for (Index line = 0; line < count; ++line) {
      const double column = (values[line] - centres[line]) * scales[line];
      values[line] = (column - means_[line]) * scales_[line] * factor;
    }
  }
}

void Lines::take_products(const double* with_columns, double* target) const {
  for (Index line = 0; line < size(); ++line) {
    target[line] = (with_columns[columns_[line]] - means_[line] * with_columns[0]) * scales_[line];
  }
}

bool Lines::is_prepared() const {
  return std::ranges::all_of(first_indices(size()),
                             [&](Index axis) { return sample_.products().is_prepared(axis); });
}

// Only the upper triangle.
Matrix Lines::correlations_from_rows() const {
  constexpr Index block_rows = 256;
  constexpr Index many_lines = 256;
  constexpr Index most_runs = 16;
  // Runs of rows are summed apart and then in order, whatever the number of threads. Many lines
  // are better left to the threads of one product.
  const Index count = size();
  const Index runs =
      count > many_lines ? 1 : smaller(divide_up(sample_.rows(), 2 * block_rows), most_runs);
  const Index run_rows = divide_up(sample_.rows(), runs);
  std::vector<Matrix> sums(runs);
  const int workers = worker_count(runs, sample_.rows() * count * (2 + count / 24.0));
  parallel_for(runs, workers, [&](Index run, int /*worker*/) {
    sums[run] = Matrix::zeros(count, count);
    const Matrix block(block_rows, count);
    const Index end = smaller((run + 1) * run_rows, sample_.rows());
    for (Index top = run * run_rows; top < end; top += block_rows) {
      checkpoint();
      const MutableView values = block.row_range(0, smaller(block_rows, end - top));
      read(top, values, 0.5);
      multiply_upper(values.transposed(), values, sums[run], Update::add);
    }
  });
  for (Index run = 1; run < runs; ++run) {
    add_scaled(1, sums[run].data, sums[0].data, count * sums[0].row_stride);
  }
  return std::move(sums[0]);
}

View Lines::correlations() const {
  if (correlations_.data != nullptr) return correlations_;
  Matrix result;
  if (is_prepared()) {
    const CrossProducts& products = sample_.products();
    result = Matrix::zeros(size(), size());
    for (Index line = 0; line < size(); ++line) {
      // The other side is centred, which is enough.
      take_products(products.row(columns_[line]), result.row(line));
      for (Index other = line; other < size(); ++other) result(line, other) *= scales_[line];
    }
  } else {
    result = correlations_from_rows();
  }
  for (Index line = 0; line < size(); ++line) {
    for (Index other = 0; other < line; ++other) result(line, other) = result(other, line);
  }
  return correlations_ = std::move(result);
}

std::vector<Neighbours> Lines::neighbours() const {
  constexpr Index band_lines = 48;
  const Index count = size();
  if (count < 2) return {};
  // With more lines than rows, the correlations would outgrow the data.
  const bool is_banded = count > sample_.rows() && sample_.products().is_wide();
  const Matrix values(is_banded ? sample_.rows() : 0, count);
  const Matrix band(is_banded ? band_lines : 0, smaller(count, band_lines + farthest_neighbour));
  if (is_banded) read(0, values, 0.5);

  // Compared in single precision, so that the first of equals wins on every processor.
  std::vector<float> strengths(count);
  Vector found(count);
  Indices partners(count, -1);
  for (Index top = 0; top < count; top += band_lines) {
    checkpoint();
    const Index height = smaller(band_lines, count - top);
    const Index width = smaller(count - top, band_lines + farthest_neighbour);
    if (is_banded) {
      multiply(values.column_range(top, height).transposed(), values.column_range(top, width),
               band.block(0, 0, height, width));
    }
    const View own = is_banded ? band : correlations().block(top, top, height, width);
    for (Index line = top; line < top + height; ++line) {
      for (Index other = line + 1; other < top + width; ++other) {
        const double correlation = own(line - top, other - top);
        const auto strength = static_cast<float>(std::abs(correlation));
        const auto offer = [&](Index to, Index partner) {
          if (strength <= strengths[to]) return;
          strengths[to] = strength;
          found[to] = correlation;
          partners[to] = partner;
        };
        offer(line, other);
        offer(other, line);
      }
    }
  }

  std::vector<Neighbours> result;
  const double weight = sample_.products().within_axis(0, 0);
  for (Index line = 0; line < count; ++line) {
    const Index other = partners[line];
    if (other < 0 || (other < line && partners[other] == line)) continue;
    result.push_back(
        {{columns_[line], columns_[other]},
         found[line] / (scales_[line] * scales_[other]) + weight * means_[line] * means_[other]});
  }
  return result;
}

}  // namespace splinefast
