#include "core/dispatch.hpp"

#include <atomic>

#include "core/errors.hpp"

#if defined(__x86_64__) && defined(_WIN32)
#include <cpuid.h>
#endif

namespace splinefast {
namespace {

std::atomic<InstructionSet>& chosen_set() {
  static std::atomic<InstructionSet> set{best_instruction_set()};
  return set;
}

#if defined(__x86_64__) && defined(_WIN32)

// __builtin_cpu_supports needs a library that Clang does not link on Windows.
InstructionSet ask_processor() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!has(ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) return InstructionSet::baseline;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return InstructionSet::baseline;

  // The system must also save the wider registers when it switches threads: these bits of XCR0.
  constexpr unsigned avx_registers = 0b0000'0110;
  constexpr unsigned avx512_registers = 0b1110'0000;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!has(ebx, bit_AVX2) || !has(saved, avx_registers)) return InstructionSet::baseline;
  const bool wide = has(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW) &&
                    has(saved, avx512_registers);
  return wide ? InstructionSet::avx512 : InstructionSet::avx2;
}

#endif

}  // namespace

InstructionSet best_instruction_set() {
#if defined(__x86_64__) && defined(_WIN32)
  return ask_processor();
#elif defined(__x86_64__)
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
