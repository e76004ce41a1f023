#pragma once

#include "core/view.hpp"

namespace splinefast::components {

// The Householder reflection I - factor v vᵀ, for v = (head, tail).
struct Reflector {
  const double* tail;
  double head;
  double factor;
};

// The reflector that clears a tail with the given sum of squares. `head` becomes its image.
SPLINEFAST_INLINE Reflector make_reflector(double& head, const double* tail, double squares) {
  // The data are scaled to about 1, so such a tail is nothing, and working on it could underflow.
  if (squares < 1e-180) return {tail, 0, 0};
  const double length = __builtin_copysign(__builtin_sqrt(head * head + squares), head);
  const double lead = head + length;
  head = -length;
  return {tail, lead, 1 / (length * lead)};
}

}  // namespace splinefast::components
