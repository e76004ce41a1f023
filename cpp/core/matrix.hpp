#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "core/errors.hpp"
#include "core/view.hpp"

namespace splinefast {

using Vector = std::vector<double>;
using Indices = std::vector<Index>;

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// A column is dependent if the others leave under this share of its length.
inline constexpr double default_tolerance = 1e-13;

// Doubles in a cache line, and in the widest vector register.
inline constexpr Index line_size = 8;

// An owning row-major matrix, uninitialised, whose rows start on cache lines.
class Matrix : public MutableView {
 public:
  Matrix() = default;
  Matrix(Index height, Index width) : MutableView{nullptr, height, width, stride_for(width), 1} {
    // Aligned by hand, as the aligned operator new is several times slower on small blocks.
    const double size = static_cast<double>(height) * row_stride + line_size;
    if (size < 1e17) storage_.reset(new (std::nothrow) double[static_cast<Index>(size)]);
    if (!storage_) throw OutOfMemory(size * sizeof(double));
    const auto misalignment = reinterpret_cast<std::uintptr_t>(storage_.get()) / sizeof(double);
    data = storage_.get() + (line_size - misalignment % line_size) % line_size;
  }

  // For a matrix that is written from the top down. Ordinary pages cost as much as filling them.
  void prefer_huge_pages() const {
#ifdef __linux__
    constexpr std::uintptr_t huge_page = 1 << 21;
    const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
    const std::uintptr_t size = rows * row_stride * sizeof(double);
    if (size < skipped + huge_page) return;
    madvise(reinterpret_cast<char*>(data) + skipped, (size - skipped) / huge_page * huge_page,
            MADV_HUGEPAGE);
#endif
  }

  static Matrix zeros(Index height, Index width) {
    Matrix result(height, width);
    std::fill_n(result.data, height * result.row_stride, 0.0);
    return result;
  }

  // Uninitialised, but for the zeros that fill out each row's last cache line.
  static Matrix padded(Index height, Index width) {
    Matrix result(height, width);
    for (Index row = 0; row < height; ++row) {
      std::fill(result.row(row) + width, result.row(row) + round_up(width, line_size), 0.0);
    }
    return result;
  }

 private:
  // Strides that are multiples of 512 bytes would map a column to a few cache sets.
  static Index stride_for(Index width) {
    const Index stride = round_up(width, line_size);
    return stride % 64 == 0 ? stride + line_size : stride;
  }

  std::unique_ptr<double[]> storage_;
};

inline MutableView as_row(double* values, Index size) { return {values, 1, size, size, 1}; }
inline View as_row(const double* values, Index size) { return {values, 1, size, size, 1}; }

// Sets a view with contiguous rows to one value.
inline void fill(MutableView target, double value) {
  for (Index row = 0; row < target.rows; ++row) std::fill_n(target.row(row), target.columns, value);
}

inline Indices first_indices(Index count) {
  Indices result(count);
  for (Index index = 0; index < count; ++index) result[index] = index;
  return result;
}

inline Indices inverse_of(const Indices& permutation) {
  Indices result(permutation.size());
  for (Index index = 0; index < std::ssize(permutation); ++index)
    result[permutation[index]] = index;
  return result;
}

template <class Value>
void sort_distinct(std::vector<Value>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

constexpr double square(double value) { return value * value; }

}  // namespace splinefast
