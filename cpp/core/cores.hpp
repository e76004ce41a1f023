// The processor cores that the process may use.
#pragma once

#include <string>
#include <thread>

namespace splinefast {

// Those in its affinity mask, capped by its control groups' quota of processor time.
int allowed_cores();

// The least quota of the process's control groups and their ancestors, in cores, rounded up. Zero
// if there is none. `root` is put before each path, so that a test can supply the files.
int quota_cores(const std::string& root = "");

// The first number in OMP_NUM_THREADS, or 0.
long requested_threads();

// A new thread inherits its creator's affinity. If OpenMP has bound the creator to one place, this
// gives the new thread back the process's cores.
void unbind(std::thread& helper);

}  // namespace splinefast
