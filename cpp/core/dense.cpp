#include "core/dense.hpp"

#include <atomic>
#include <cmath>
#include <cstdlib>

#include "core/parallel.hpp"

namespace splinefast {
namespace {

// A multiple of every instruction set's tile width.
constexpr Index slice_width = 96;
constexpr double small_product_cycles = 2e5;

// Calls body(left, width) on slices of the columns, last first, as those are the longest in an
// upper triangle. Small products stay on one core, in whose cache their operands already are.
template <class Body>
void for_column_slices(Index columns, double products, const Body& body) {
  const Index slices = divide_up(columns, slice_width);
  const double cycles = products / products_per_cycle;
  if (cycles < small_product_cycles) {
    body(0, columns);
    return;
  }
  parallel_for(slices, worker_count(slices, cycles), [&](Index task, int /*worker*/) {
    const Index left = (slices - 1 - task) * slice_width;
    checkpoint();
    body(left, smaller(slice_width, columns - left));
  });
}

void multiply_from(Index diagonal, View a, View b, MutableView c, Update update) {
  const auto kernel = kernels<DenseKernels>().multiply;
  const double products = static_cast<double>(c.rows * c.columns) * a.columns;
  for_column_slices(c.columns, products, [&](Index left, Index width) {
    kernel(a, b.column_range(left, width), c.column_range(left, width), update, diagonal - left);
  });
}

}  // namespace

void multiply(View a, View b, MutableView c, Update update) {
  multiply_from(-c.rows, a, b, c, update);
}

void multiply_upper(View a, View b, MutableView c, Update update) {
  multiply_from(0, a, b, c, update);
}

Matrix cross_products_of(View a) {
  Matrix products = Matrix::zeros(a.columns, a.columns);
  const Matrix buffer(smaller(a.rows, 160), a.columns);
  for (Index top = 0; top < a.rows; top += buffer.rows) {
    const MutableView block = buffer.row_range(0, smaller(buffer.rows, a.rows - top));
    copy(a.row_range(top, block.rows), block);
    multiply_upper(block.transposed(), block, products, Update::add);
  }
  return products;
}

void eliminate(View l, MutableView b) {
  const auto kernel = kernels<DenseKernels>().eliminate;
  for_column_slices(b.columns, (l.rows - 0.5 * l.columns) * l.columns * b.columns,
                    [&](Index left, Index width) { kernel(l, b.column_range(left, width)); });
}

void back_substitute(View u, MutableView b) {
  // Reversing both axes makes an upper triangle a lower one.
  eliminate(u.upside_down().transposed().upside_down().transposed(), b.upside_down());
}

Matrix copy_of(View source) {
  Matrix result(source.rows, source.columns);
  copy(source, result);
  return result;
}

double unit_scale(double size) {
  return size > 0 ? std::ldexp(1.0, std::min(1023, -std::ilogb(size))) : 1;
}

double safe_length(const double* values, Index size) {
  double squares = dot(values, values, size);
  if (squares > 1e-250 && squares < 1e250) return std::sqrt(squares);
  const double scale = unit_scale(largest_magnitude(values, size));
  squares = 0;
  for (Index index = 0; index < size; ++index) squares += square(values[index] * scale);
  return std::sqrt(squares) / scale;
}

bool all_finite(View values) {
  if (std::abs(values.row_stride) < std::abs(values.column_stride)) values = values.transposed();
  const Index height = larger(1, (1 << 16) / larger(values.columns, 1));
  const Index tasks = divide_up(values.rows, height);
  std::atomic<bool> finite{true};
  parallel_for(tasks, worker_count(tasks, 1.5 * values.rows * values.columns),
               [&](Index task, int /*worker*/) {
                 const Index top = task * height;
                 const View part = values.row_range(top, smaller(height, values.rows - top));
                 if (!kernels<DenseKernels>().all_finite(part)) finite = false;
               });
  return finite;
}

}  // namespace splinefast
