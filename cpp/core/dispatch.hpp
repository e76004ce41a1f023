// Run-time choice between the builds of each *.simd.cpp.
//
// Such a file fills one table of function pointers, and is compiled once per instruction set. It
// keeps everything else in an unnamed namespace and calls no standard-library template, or the
// linker could hand AVX code to the baseline build.
#pragma once

#include <cstdint>

namespace splinefast {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

InstructionSet best_instruction_set();
InstructionSet instruction_set();
// Throws InputError if the processor lacks the set.
void use_instruction_set(InstructionSet set);

// Specialised by SPLINEFAST_EXPORT_KERNELS.
template <class Table, InstructionSet set>
const Table& compiled_for();

template <class Table>
const Table& kernels() {
#ifdef __x86_64__
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::avx512) return compiled_for<Table, InstructionSet::avx512>();
  if (set == InstructionSet::avx2) return compiled_for<Table, InstructionSet::avx2>();
#endif
  return compiled_for<Table, InstructionSet::baseline>();
}

}  // namespace splinefast
