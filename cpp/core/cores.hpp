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

// Linux can start a thread on its creator's core, and leave it there for longer than most calls
// last, so this moves it to another. It also inherits its creator's affinity: if OpenMP has bound
// that to one place, this gives it back the process's cores.
void place_helper(std::thread& helper);

}  // namespace splinefast
