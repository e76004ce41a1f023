// Non-owning strided views. Strides count elements, and may be zero or negative.
#pragma once

#include <cstddef>

// Code shared with the per-instruction-set objects must leave no symbol for the linker to merge.
#define SPLINEFAST_INLINE [[gnu::always_inline]] inline

namespace splinefast {

using Index = std::ptrdiff_t;

SPLINEFAST_INLINE constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }
SPLINEFAST_INLINE constexpr Index larger(Index a, Index b) { return a < b ? b : a; }
SPLINEFAST_INLINE constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
SPLINEFAST_INLINE constexpr Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

template <class Value>
struct BasicView {
  Value* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;

  SPLINEFAST_INLINE Value& operator()(Index row, Index column) const {
    return data[row * row_stride + column * column_stride];
  }
  SPLINEFAST_INLINE Value* row(Index index) const { return data + index * row_stride; }

  SPLINEFAST_INLINE BasicView block(Index top, Index left, Index height, Index width) const {
    return {row(top) + left * column_stride, height, width, row_stride, column_stride};
  }
  SPLINEFAST_INLINE BasicView row_range(Index top, Index height) const {
    return block(top, 0, height, columns);
  }
  SPLINEFAST_INLINE BasicView column_range(Index left, Index width) const {
    return block(0, left, rows, width);
  }
  SPLINEFAST_INLINE BasicView transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
  SPLINEFAST_INLINE BasicView upside_down() const {
    return {row(larger(rows - 1, 0)), rows, columns, -row_stride, column_stride};
  }
  SPLINEFAST_INLINE operator BasicView<const Value>() const {
    return {data, rows, columns, row_stride, column_stride};
  }
};

using View = BasicView<const double>;
using MutableView = BasicView<double>;

}  // namespace splinefast
