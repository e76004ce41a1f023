// The implicit QL iteration for symmetric tridiagonal matrices (Martin and Wilkinson, 1968).
//
// Each rotation waits on the square root and division of the one before, so one matrix leaves the
// processor idle. `Number` is therefore a double, or a vector with a matrix in each lane.
#pragma once

#include "core/view.hpp"

namespace splinefast::components {

template <class Number>
SPLINEFAST_INLINE Number square_root(Number value) {
  if constexpr (sizeof value == sizeof(double)) {
    return __builtin_sqrt(value);
  } else {
    Number result;
    for (unsigned lane = 0; lane < sizeof value / sizeof(double); ++lane) {
      result[lane] = __builtin_sqrt(value[lane]);
    }
    return result;
  }
}

template <class Number>
SPLINEFAST_INLINE double largest_lane(Number value) {
  if constexpr (sizeof value == sizeof(double)) {
    return value;
  } else {
    double best = value[0];
    for (unsigned lane = 1; lane < sizeof value / sizeof(double); ++lane) {
      best = value[lane] > best ? value[lane] : best;
    }
    return best;
  }
}

// Leaves the eigenvalues, unsorted, in `diagonal`. beside[i] joins rows i and i + 1, and both
// arrays have `size` entries. Calls rotate(i, cosine, sine) for each rotation of rows i and i + 1.
// Small eigenvalues are accurate if the entries grow down the diagonal.
template <class Number, class Rotate>
SPLINEFAST_INLINE void implicit_ql(Number* diagonal, Number* beside, Index size,
                                   const Rotate& rotate) {
  constexpr double epsilon = 0x1p-53;
  constexpr double underflow = 1e-290;  // a square under this may have lost digits
  // Convergence is cubic, so only a NaN could use them up.
  constexpr int most_sweeps = 100;
  const Number zero{};
  const Number one = zero + 1;

  const auto joined = [&](Index row) __attribute__((always_inline)) {
    const Number product = diagonal[row] * diagonal[row + 1];
    const Number bound = epsilon * epsilon * (product < 0 ? -product : product) + underflow;
    return beside[row] * beside[row] > bound ? one : zero;
  };

  for (Index top = 0; top + 1 < size; ++top) {
    for (int sweep = 0; sweep < most_sweeps && largest_lane(joined(top)) > 0; ++sweep) {
      // How many rotations each lane's unreduced block takes.
      Number length = zero;
      Number unbroken = one;
      for (Index row = top; row + 1 < size; ++row) {
        unbroken *= joined(row);
        length += unbroken;
      }
      const Number gap = (diagonal[top + 1] - diagonal[top]) / 2;
      const Number coupling = beside[top] * beside[top];
      const Number radius = square_root(gap * gap + coupling + underflow);
      const Number shift = diagonal[top] - coupling / (gap < 0 ? gap - radius : gap + radius);

      // Until its block starts, a lane rotates by nothing.
      Number cosine = one;
      Number sine = zero;
      Number carried = zero;
      Number lead = zero;
      for (auto step = static_cast<Index>(largest_lane(length)); step > 0; --step) {
        const Index row = top + step - 1;
        const Number place = zero + static_cast<double>(step);
        const Number bulge = (length == place ? one : sine) * beside[row];
        const Number kept = cosine * beside[row];
        lead = length == place ? diagonal[row + 1] - shift : lead;
        const Number squared = length < place ? zero : bulge * bulge + lead * lead;
        const Number norm = square_root(squared);
        const Number inverse = norm * (1 / (squared > underflow ? squared : one));
        cosine = squared > underflow ? lead * inverse : one;
        sine = squared > underflow ? bulge * inverse : zero;
        beside[row + 1] = length < place ? beside[row + 1] : (length == place ? zero : norm);

        const Number below = diagonal[row + 1] - carried;
        const Number change = (diagonal[row] - below) * sine + 2 * kept * cosine;
        carried = sine * change;
        diagonal[row + 1] = below + carried;
        lead = cosine * change - kept;
        rotate(row, cosine, sine);
      }
      diagonal[top] -= carried;
      beside[top] = lead;
    }
  }
}

}  // namespace splinefast::components
