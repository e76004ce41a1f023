#include "core/parallel.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace splinefast {
namespace {

constexpr auto notice_interval = std::chrono::milliseconds(100);
// Starting and joining a thread takes about a third of this.
constexpr double cycles_per_worker = 4e5;

struct Cancelled : std::exception {};

struct Region {
  std::atomic<Index> next_task{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  std::mutex mutex;
  std::condition_variable finished;
  std::size_t finished_helpers = 0;

  template <class Action>
  void attempt(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

struct Context {
  Job* job = nullptr;
  Region* region = nullptr;
  bool is_helper = false;
};

thread_local Context context;
std::atomic<int> thread_limit{0};

int allowed_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int default_threads() {
  if (const int limit = thread_limit; limit > 0) return limit;
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long requested = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  const int cores = allowed_cores();
  return requested > 0 && requested < cores ? static_cast<int>(requested) : cores;
}

void set_thread_limit(int threads) { thread_limit = threads; }

Job::Job(int threads, Observer observer)
    : threads_(threads),
      observer_(std::move(observer)),
      outer_(std::exchange(context.job, this)),
      last_notice_(std::chrono::steady_clock::now()) {}

Job::~Job() { context.job = outer_; }

void Job::advance(double share) {
  double done = done_;
  while (!done_.compare_exchange_weak(done, done + share)) {
  }
}

void Job::notify() {
  const auto now = std::chrono::steady_clock::now();
  if (!observer_ || now - last_notice_ < notice_interval) return;
  last_notice_ = now;
  observer_(done_);
}

void checkpoint(double share) {
  const Context here = context;
  if (here.region != nullptr && here.region->failed) throw Cancelled();
  if (here.job == nullptr) return;
  if (share > 0) here.job->advance(share);
  if (!here.is_helper) here.job->notify();
}

int worker_count(Index tasks, double cycles) {
  const double useful = std::min(static_cast<double>(tasks), cycles / cycles_per_worker);
  if (useful < 2 || context.region != nullptr) return 1;
  const int threads = context.job != nullptr ? context.job->threads() : default_threads();
  return static_cast<int>(std::min<double>(useful, threads));
}

void run_workers(Index tasks, int workers, const std::function<void(Index, int)>& body) {
  Region region;
  const Context outer = context;
  const auto work = [&](int worker) {
    context = {outer.job, &region, outer.is_helper || worker > 0};
    region.attempt([&] {
      for (Index task = region.next_task++; task < tasks; task = region.next_task++) {
        checkpoint();
        body(task, worker);
      }
    });
  };

  std::vector<std::thread> helpers;
  region.attempt([&] {
    for (int worker = 1; worker < workers; ++worker) {
      helpers.emplace_back([&, worker] {
        work(worker);
        const std::scoped_lock lock(region.mutex);
        ++region.finished_helpers;
        region.finished.notify_one();
      });
    }
  });
  work(0);

  // The observer must still be heard while a helper finishes a long task.
  const auto wait = [&] {
    std::unique_lock lock(region.mutex);
    return region.finished.wait_for(lock, notice_interval,
                                    [&] { return region.finished_helpers == helpers.size(); });
  };
  while (!wait()) region.attempt([] { checkpoint(); });
  for (std::thread& helper : helpers) helper.join();
  context = outer;
  if (region.error) std::rethrow_exception(region.error);
}

}  // namespace splinefast
