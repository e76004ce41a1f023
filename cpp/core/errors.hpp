#pragma once

#include <stdexcept>

namespace splinefast {

// The caller's input cannot be used. Python sees a ValueError.
struct InputError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// A NaN or an infinity, met in the course of other work. The caller finds and names it.
struct NotFiniteError : InputError {
  NotFiniteError() : InputError("the input contains NaN or infinity") {}
};

inline void require(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

}  // namespace splinefast
