#include "abs/factorization.hpp"

#include <cmath>

#include "abs/huang.hpp"
#include "abs/reader.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

// Null pivots are rounding errors of up to about this size, so no lower tolerance means anything.
constexpr double least_tolerance = 4e-15;
// Refinement cannot converge past this condition number.
constexpr double singular_inverse_norm = 1e15;
// Between this and its reciprocal, squared lengths can be multiplied and divided by each other.
constexpr double largest_square = 1e100;
// Products are summed in runs of about this many rows, whose errors then add up at random.
constexpr double rows_per_sum = 160;

}  // namespace

Factorization::Factorization(const Design& design, double tolerance, Purpose purpose, Method method)
    : design_(design),
      method_(method == Method::huang ? method : Method::gram),
      tolerance_(std::max(tolerance, least_tolerance)),
      rank_limit_(smaller(design.columns, design.weighted_rows())),
      gram_error_(epsilon * (4 + std::sqrt(design.rows / rows_per_sum))),
      order_(first_indices(design.columns)),
      scales_(design.columns, 1) {
  require(design.rows > 0 && design.columns > 0, "the matrix is empty");
  if (method_ == Method::gram) {
    run_rounds(purpose);
    return;
  }
  do {
    run_recurrence();
  } while (set_aside_weakest());
}

// Given the columns' squared lengths by position, chooses scales if any is near overflow or
// underflow, and says whether it did. This is also where NaN and infinity come to light.
bool Factorization::rescale(const Vector& squares) {
  const auto is_safe = [](double value) {
    return value > 1 / largest_square && value < largest_square;
  };
  if (is_rescaled_ || std::ranges::all_of(squares, is_safe)) return false;

  const RowBlocks blocks(design_, 0);
  Reader reader(*this, order_, blocks.height());
  Vector largest(design_.columns);
  blocks.for_each_block(0, [&](Index top, Index count) {
    const View block = reader.read(top, count, 0);
    if (!all_finite(block)) throw NotFiniteError();
    for (Index position = 0; position < block.rows; ++position) {
      if (is_safe(squares[position])) continue;
      largest[position] =
          std::max(largest[position], largest_magnitude(block.row(position), count));
    }
  });
  for (Index position = 0; position < design_.columns; ++position) {
    if (largest[position] == 0) continue;
    scales_[order_[position]] = unit_scale(largest[position]);
    is_rescaled_ = true;
  }
  return is_rescaled_;
}

void Factorization::set_lengths(const Vector& squares) {
  lengths_.resize(design_.columns);
  importance_.resize(design_.columns);
  for (Index position = 0; position < design_.columns; ++position) {
    const Index column = order_[position];
    lengths_[column] = std::sqrt(squares[position]);
    const double reference = squares[position] * design_.rounding_scale(column);
    importance_[column] = reference > 0 ? 1 / reference : 0;
  }
}

Vector Factorization::growths() const {
  Vector result(rank());
  for (Index row = 0; row < rank(); ++row) {
    result[row] = finished_probe(result[row], lengths_[order_[row]]) / factor_(row, row);
    add_scaled(-result[row], factor_.row(row) + row + 1, result.data() + row + 1, rank() - row - 1);
  }
  return result;
}

// Estimates the inverse's norm by one step of inverse iteration. Pivots alone can miss a
// dependence, as in Kahan's matrix. If the triangle is singular to working precision, this bars the
// column with the most weight in a null vector, clears the factor for a new start, and returns
// true.
bool Factorization::set_aside_weakest() {
  const Index size = rank();
  if (size == 0) return false;
  Vector direction = growths();
  const double before = dot(direction.data(), direction.data(), size);
  solve_upper(triangle(), direction.data());
  for (Index row = 0; row < size; ++row) {
    direction[row] = std::abs(direction[row] * lengths_[order_[row]]);
  }
  inverse_norm_ = std::sqrt(dot(direction.data(), direction.data(), size) / before);
  if (inverse_norm_ < singular_inverse_norm || size == 1) return false;
  const auto first = direction.begin() + (design_.has_intercept ? 1 : 0);
  importance_[order_[std::max_element(first, direction.end()) - direction.begin()]] = 0;
  factor_ = Matrix();
  return true;
}

double Factorization::pivot(Index position) const {
  const Index column = order_[position];
  if (lengths_[column] == 0) return 0;
  return (position < rank() ? factor_(position, position) : leftovers_[position]) /
         lengths_[column];
}

double Factorization::inexactness() const {
  double largest = epsilon / 2;
  for (Index position = rank(); position < design_.columns; ++position) {
    if (leftovers_[position] > 0) largest = std::max(largest, pivot(position));
  }
  return largest;
}

double Factorization::condition() const {
  const Index size = rank();
  if (size == 0) return 1;
  // One step of power iteration, from the columns' correlations with the first.
  Vector start(size);
  double before = 0;
  for (Index position = 0; position < size; ++position) {
    const double correlation = factor_(0, position) / lengths_[order_[position]];
    before += square(correlation);
    start[position] = correlation / lengths_[order_[position]];
  }
  double after = 0;
  for (Index row = 0; row < size; ++row) {
    after += square(dot(factor_.row(row) + row, start.data() + row, size - row));
  }
  return std::max(1.0, std::sqrt(after / before) * inverse_norm_);
}

double Factorization::contraction() const {
  return gram_error_ * (square(growth_) + inverse_norm_);
}

Matrix Factorization::root() const {
  Matrix result = Matrix::zeros(rank(), design_.columns);
  for (Index row = 0; row < rank(); ++row) {
    for (Index position = row; position < design_.columns; ++position) {
      result(row, order_[position]) = factor_(row, position) / scales_[order_[position]];
    }
  }
  return result;
}

// Calls body(top, block) for each block of columns of Pᵀ. Solving with R projects once, so these
// are orthogonal to about epsilon times the condition number.
template <class Body>
void Factorization::for_each_block_of_vectors(const Body& body) const {
  const RowBlocks blocks(design_, design_.columns + square(rank()) / 2 / products_per_cycle);
  blocks.for_each_share([&](Index share) {
    Reader reader(*this, order_, blocks.height());
    blocks.for_each_block(share, [&](Index top, Index count) {
      body(top, reader.read(top, count, rank()).row_range(0, rank()));
    });
  });
}

Matrix Factorization::search_vectors() const {
  Matrix vectors = Matrix::padded(rank(), design_.rows);
  vectors.prefer_huge_pages();
  for_each_block_of_vectors(
      [&](Index top, View block) { copy(block, vectors.column_range(top, block.columns)); });
  if (inverse_norm_ > benign_inverse_norm) finish_search_vectors(vectors);
  return vectors;
}

void Factorization::find_leverages(double* leverages) const {
  for_each_block_of_vectors([&](Index top, View block) {
    std::fill_n(leverages + top, block.columns, 0.0);
    for (Index position = 0; position < rank(); ++position) {
      const double* values = block.row(position);
      for (Index row = 0; row < block.columns; ++row) leverages[top + row] += square(values[row]);
    }
  });
}

}  // namespace splinefast
