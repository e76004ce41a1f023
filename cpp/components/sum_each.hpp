// Only *.simd.cpp files include this.
#pragma once

#include "core/simd.hpp"

namespace splinefast {
inline namespace SPLINEFAST_SET {

// Lane i is the sum of sums[i], for far fewer shuffles than summing them in turn.
SPLINEFAST_INLINE Pack sum_each(Pack (&sums)[lanes]) {
  SPLINEFAST_UNROLL
  for (Index count = lanes / 2; count > 0; count /= 2) {
    SPLINEFAST_UNROLL
    for (Index index = 0; index < count; ++index) {
      sums[index] = interleave<0>(sums[index], sums[index + count], LaneSequence{}) +
                    interleave<lanes / 2>(sums[index], sums[index + count], LaneSequence{});
    }
  }
  return sums[0];
}

}  // namespace SPLINEFAST_SET
}  // namespace splinefast
