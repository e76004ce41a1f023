#!/usr/bin/env bash
# Runs the kernels on emulated processors, and compares the results with this x86-64 machine's.
# Takes a folder to build in. Needs CMake, Ninja, and Debian's qemu-user and g++-aarch64-linux-gnu.
set -euo pipefail
folder=$1

for compiler in g++ aarch64-linux-gnu-g++; do
    cmake -S tests/cpp -B "$folder/$compiler" -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER="$compiler"
    cmake --build "$folder/$compiler"
done
"$folder/g++/kernel_results" > "$folder/native"

# Nehalem has no AVX, so any such instruction that strayed into the baseline build is fatal.
qemu-x86_64 -cpu Nehalem "$folder/g++/kernel_results" | diff "$folder/native" -
qemu-aarch64 -L /usr/aarch64-linux-gnu "$folder/aarch64-linux-gnu-g++/kernel_results" |
    diff "$folder/native" -
echo "Nehalem and aarch64 agree with this processor"
