// The singular value decomposition of a factor.
#pragma once

#include "core/matrix.hpp"

namespace splinefast::components {

// One row or entry for each singular value, from the largest down.
struct SingularVectors {
  Matrix left;
  Matrix right;
  Vector values;
};

// The leading `count` singular vectors, of no more than the factor has rows. Returns none if the
// square of the last value is under `least_square`.
SingularVectors singular_vectors(View factor, Index count, double least_square);

}  // namespace splinefast::components
