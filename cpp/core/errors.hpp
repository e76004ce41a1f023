#pragma once

#include <cstdio>
#include <new>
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

// Python sees a MemoryError.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(double bytes) {
    std::snprintf(message_, sizeof message_,
                  "unable to allocate %.3g GB: the problem is too large for memory", bytes / 1e9);
  }
  const char* what() const noexcept override { return message_; }

 private:
  char message_[96] = {};
};

inline void require(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

}  // namespace splinefast
