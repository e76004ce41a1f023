#!/usr/bin/env bash
# Runs the kernels on emulated processors, from an x86-64 machine. Takes a folder to build in.
# Needs Debian's qemu-user and g++-aarch64-linux-gnu, and a python that has splinefast[test].
set -euo pipefail
folder=$1

# Nehalem has no AVX, so any instruction that strayed into the baseline build is fatal.
qemu-x86_64 -cpu Nehalem "$(command -v python)" -c 'import splinefast; splinefast.show_config()'
env -u OPENBLAS_CORETYPE qemu-x86_64 -cpu Nehalem "$(command -v python)" -m pytest -q -m 'not threads' \
    tests/kernels tests/models/test_components.py

for compiler in g++ aarch64-linux-gnu-g++; do
    cmake -S tests/cpp -B "$folder/$compiler" -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER="$compiler"
    cmake --build "$folder/$compiler"
done
"$folder/g++/kernel_results" > "$folder/native"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$folder/aarch64-linux-gnu-g++/kernel_results" > "$folder/aarch64"
diff "$folder/native" "$folder/aarch64"
echo "aarch64 agrees with this processor"
