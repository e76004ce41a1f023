#pragma once

#include "core/view.hpp"

namespace splinefast {

// result = vectors × matrix, for a matrix in any layout. With few vectors it is read in its own
// order, where multiply() could fill only one lane for each. The other two have contiguous rows.
void multiply_thin(View vectors, View matrix, MutableView result);

}  // namespace splinefast
