#include "abs/huang.hpp"

#include <cmath>

#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "core/thin_kernels.hpp"

namespace splinefast {
namespace {

// A band of vectors meets a group of search vectors while both are in the cache.
constexpr Index band_height = 12;
constexpr Index group_height = 32;
// Longer vectors would not be, and are cut into pieces instead.
constexpr Index longest_whole = 8192;
constexpr Index piece_length = 512;
// Thin products wait on the cache, and so reach less than multiply() does.
constexpr double thin_products_per_cycle = 4;

void add_rows(View source, MutableView target) {
  for (Index row = 0; row < source.rows; ++row) {
    add_scaled(1, source.row(row), target.row(row), source.columns);
  }
}

void project_band(View search, MutableView vectors, MutableView coefficients) {
  const auto& thin = kernels<ThinKernels>();
  for (Index first = 0; first < search.rows; first += group_height) {
    const View group = search.row_range(first, smaller(group_height, search.rows - first));
    const MutableView removed = coefficients.column_range(first, group.rows);
    thin.overlaps(vectors, group, removed);
    thin.combine(-1, removed, group, vectors);
  }
}

double cycles_for(View search, View vectors) {
  return static_cast<double>(search.rows) * search.columns * vectors.rows / thin_products_per_cycle;
}

template <class Value>
BasicView<Value> piece_of(BasicView<Value> whole, Index piece) {
  const Index left = piece * piece_length;
  return whole.column_range(left, smaller(piece_length, whole.columns - left));
}

void rotate(double cosine, double sine, double* first, double* second, Index size) {
  for (Index index = 0; index < size; ++index) {
    const double turned = cosine * first[index] + sine * second[index];
    second[index] = cosine * second[index] - sine * first[index];
    first[index] = turned;
  }
}

}  // namespace

void find_overlaps(View vectors, View search, MutableView overlaps) {
  const auto& thin = kernels<ThinKernels>();
  if (search.columns <= longest_whole) return thin.overlaps(vectors, search, overlaps);
  const Index pieces = divide_up(search.columns, piece_length);
  const int workers = worker_count(pieces, cycles_for(search, vectors));
  // Fixed shares, so that the sums are the same on every run.
  const Matrix sums = Matrix::zeros(workers * vectors.rows, search.rows);
  parallel_for(workers, workers, [&](Index share, int /*worker*/) {
    const Matrix part(vectors.rows, search.rows);
    for (const Index piece : share_of(pieces, share, workers)) {
      thin.overlaps(piece_of(vectors, piece), piece_of(search, piece), part);
      add_rows(part, sums.row_range(share * vectors.rows, vectors.rows));
    }
  });
  fill(overlaps, 0);
  for (Index share = 0; share < workers; ++share) {
    add_rows(sums.row_range(share * vectors.rows, vectors.rows), overlaps);
  }
}

void project_off(View search, MutableView vectors, MutableView coefficients) {
  if (search.rows == 0 || vectors.rows == 0) return;
  const double cycles = 2 * cycles_for(search, vectors);
  if (search.columns > longest_whole) {
    find_overlaps(vectors, search, coefficients);
    const Index pieces = divide_up(search.columns, piece_length);
    parallel_for(pieces, worker_count(pieces, cycles), [&](Index piece, int /*worker*/) {
      kernels<ThinKernels>().combine(-1, coefficients, piece_of(search, piece),
                                     piece_of(vectors, piece));
    });
    return;
  }
  for_row_runs(vectors.rows, band_height, cycles / vectors.rows, [&](Index top, Index height) {
    project_band(search, vectors.row_range(top, height), coefficients.row_range(top, height));
  });
}

void project_again(View search, MutableView vectors, MutableView coefficients,
                   MutableView scratch) {
  if (search.rows == 0) return;
  const MutableView removed = scratch.block(0, 0, vectors.rows, search.rows);
  project_off(search, vectors, removed);
  add_rows(removed, coefficients);
}

void finish_search_vectors(MutableView vectors) {
  if (vectors.rows == 1) {
    const double inverse = 1 / std::sqrt(dot(vectors.data, vectors.data, vectors.columns));
    copy(vectors, vectors, {.row_scale = &inverse});
  }
  if (vectors.rows <= 1) return;
  checkpoint();
  const MutableView earlier = vectors.row_range(0, vectors.rows / 2);
  const MutableView later = vectors.row_range(earlier.rows, vectors.rows - earlier.rows);
  finish_search_vectors(earlier);
  project_off(earlier, later, Matrix(later.rows, earlier.rows));
  finish_search_vectors(later);
}

Huang::Huang(View search_vectors, View triangle, Vector uncertainties)
    : uncertainties_(std::move(uncertainties)) {
  reallocate(rank(), search_vectors, triangle);
}

void Huang::project(MutableView vectors, MutableView coefficients, Index first) const {
  if (first == rank()) return;
  const View search = vectors_.row_range(first, rank() - first);
  const MutableView removed = coefficients.column_range(first, search.rows);
  if (vectors.rows == 1 && size() <= longest_whole) {
    kernels<ThinKernels>().project_twice(search, vectors.data, vectors.data, removed.data);
    return;
  }
  project_off(search, vectors, removed);
  project_again(search, vectors, removed, Matrix(vectors.rows, search.rows));
}

double Huang::find_combination(double* coefficients) const {
  solve_upper(triangle(), coefficients);
  double squares = 0;
  for (Index index = 0; index < rank(); ++index) {
    squares += square(coefficients[index] * uncertainties_[index]);
  }
  return std::sqrt(squares);
}

void Huang::reallocate(Index capacity, View search_vectors, View triangle) {
  Matrix vectors = Matrix::zeros(capacity, search_vectors.columns);
  Matrix coefficients = Matrix::zeros(capacity, capacity);
  copy(search_vectors, vectors);
  copy(triangle, coefficients);
  vectors_ = std::move(vectors);
  triangle_ = std::move(coefficients);
}

void Huang::accept(const double* projection, double pivot, const double* coefficients,
                   double uncertainty) {
  const Index index = rank();
  if (index == vectors_.rows) {
    reallocate(smaller(size(), larger(2 * index, line_size)), search_vectors(), triangle());
  }
  const double inverse = 1 / pivot;
  copy(as_row(projection, size()), vectors_.row_range(index, 1), {.row_scale = &inverse});
  for (Index row = 0; row < index; ++row) triangle_(row, index) = coefficients[row];
  triangle_(index, index) = pivot;
  uncertainties_.push_back(uncertainty);
}

void Huang::remove(Index index) {
  for (Index row = 0; row < rank(); ++row) {
    std::shift_left(triangle_.row(row) + index, triangle_.row(row) + rank(), 1);
  }
  uncertainties_.erase(uncertainties_.begin() + index);
  for (Index row = index; row < rank(); ++row) {
    double* upper = &triangle_(row, row);
    double* lower = &triangle_(row + 1, row);
    const double length = std::hypot(*upper, *lower);
    const double cosine = *upper / length;
    const double sine = *lower / length;
    rotate(cosine, sine, upper, lower, rank() - row);
    rotate(cosine, sine, vectors_.row(row), vectors_.row(row + 1), size());
  }
}

void Huang::move(double* changes, MutableView x) const {
  solve_transposed(triangle(), changes);
  kernels<ThinKernels>().combine(1, as_row(changes, rank()), search_vectors(), x);
}

}  // namespace splinefast
