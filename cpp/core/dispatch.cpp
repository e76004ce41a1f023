#include "core/dispatch.hpp"

#include <atomic>

#include "core/errors.hpp"

namespace splinefast {
namespace {

std::atomic<InstructionSet>& chosen_set() {
  static std::atomic<InstructionSet> set{best_instruction_set()};
  return set;
}

}  // namespace

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    return wide ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

InstructionSet instruction_set() { return chosen_set().load(std::memory_order_relaxed); }

void use_instruction_set(InstructionSet set) {
  require(set <= best_instruction_set(), "this processor lacks that instruction set");
  chosen_set() = set;
}

}  // namespace splinefast
