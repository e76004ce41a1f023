#include "core/cores.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#elif defined(_WIN32)
#include <windows.h>

#include <bit>
#endif

namespace splinefast {
namespace {

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// In cores, or 0. "max" and −1 both stand for no quota.
double quota_in(const std::string& folder, bool is_unified) {
  double quota = 0;
  double period = 0;
  if (is_unified) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

// Lines of /proc/self/cgroup are id:controllers:path, with no controllers for version 2.
std::optional<std::string> own_group(const std::string& root, bool is_unified) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (is_unified ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

#ifdef __linux__

// Adds a copy of GNU OpenMP's places to the cores, if the thread is bound to the first of them.
void add_places(void* library, const cpu_set_t& own, cpu_set_t& cores) {
  const auto count = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  if (count == nullptr || size_of == nullptr || list == nullptr) return;
  for (int place = 0; place < count(); ++place) {
    std::vector<int> members(size_of(place));
    list(place, members.data());
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int core : members) CPU_SET(core, &set);
    if (place == 0 && !CPU_EQUAL(&set, &own)) return;
    CPU_OR(&cores, &cores, &set);
  }
}

// Under any of these settings, GNU OpenMP binds the thread that loads it, as importing scikit-learn
// does. Its places still list the cores that the process had.
cpu_set_t before_binding(const cpu_set_t& own) {
  cpu_set_t cores = own;
  if (std::getenv("OMP_PROC_BIND") == nullptr && std::getenv("OMP_PLACES") == nullptr &&
      std::getenv("GOMP_CPU_AFFINITY") == nullptr) {
    return cores;
  }
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        if (std::strstr(library->dlpi_name, "libgomp") != nullptr) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    add_places(library, own, cores);
    dlclose(library);
  }
  return cores;
}

#endif

int affinity_cores() {
#ifdef __linux__
  if (cpu_set_t own; sched_getaffinity(0, sizeof own, &own) == 0) {
    const cpu_set_t cores = before_binding(own);
    return CPU_COUNT(&cores);
  }
#elif defined(_WIN32)
  // A mask covers one group of 64 cores, so it is the count only if it leaves some out.
  if (DWORD_PTR own = 0, all = 0;
      GetProcessAffinityMask(GetCurrentProcess(), &own, &all) != 0 && own != 0 && own != all) {
    return std::popcount(own);
  }
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int quota_cores(const std::string& root) {
  double least = 0;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  // Each is: id parent device top mount-point options... - type source super-options
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - ");
    if (dash == std::string::npos) continue;
    std::string skipped, top, point, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> point;
    std::istringstream(line.substr(dash + 3)) >> type >> skipped >> options;
    const bool is_unified = type == "cgroup2";
    if (!is_unified && !(type == "cgroup" && lists_cpu(options))) continue;
    const std::optional<std::string> group = own_group(root, is_unified);
    if (top == "/") top.clear();
    if (!group || !(*group + "/").starts_with(top + "/")) continue;
    const std::string folder = root + point;
    for (std::string path = group->substr(top.size());; path.resize(path.rfind('/'))) {
      const double quota = quota_in(folder + path, is_unified);
      if (quota > 0 && (least == 0 || quota < least)) least = quota;
      if (path.empty()) break;
    }
  }
  return static_cast<int>(std::min(std::ceil(least), 1e6));
}

int allowed_cores() {
  // Read once, as that takes longer than most calls.
  static const int quota = quota_cores();
  return quota > 0 ? std::min(quota, affinity_cores()) : affinity_cores();
}

long requested_threads() {
#ifdef _WIN32
  // getenv reads a copy in this library's C run time, which Python's os.environ does not update.
  char setting[64] = "";
  if (GetEnvironmentVariableA("OMP_NUM_THREADS", setting, sizeof setting) >= sizeof setting) {
    return 0;
  }
#else
  const char* setting = std::getenv("OMP_NUM_THREADS");
  if (setting == nullptr) return 0;
#endif
  return std::strtol(setting, nullptr, 10);
}

void place_helper([[maybe_unused]] std::thread& helper) {
#ifdef __linux__
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own) != 0) return;
  const cpu_set_t cores = before_binding(own);
  cpu_set_t others = cores;
  if (const int here = sched_getcpu(); here >= 0) CPU_CLR(here, &others);
  // The first call moves it, and fails harmlessly if there is no other core.
  pthread_setaffinity_np(helper.native_handle(), sizeof others, &others);
  pthread_setaffinity_np(helper.native_handle(), sizeof cores, &cores);
#endif
}

}  // namespace splinefast
