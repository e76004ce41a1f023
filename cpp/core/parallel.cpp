#include "core/parallel.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "core/cores.hpp"

namespace splinefast {
namespace {

constexpr auto notice_interval = std::chrono::milliseconds(100);
// Starting and joining a thread takes about a third of the first. One that is waiting costs less.
constexpr double cycles_per_new_worker = 4e5;
constexpr double cycles_per_waiting_worker = 2.5e4;

struct Cancelled : std::exception {};

struct Region {
  std::atomic<Index> next_task{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;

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
thread_local int sharers = 1;

}  // namespace

int default_threads() {
  int threads = thread_limit;
  if (threads <= 0) {
    const long requested = requested_threads();
    threads = allowed_cores();
    if (requested > 0 && requested < threads) threads = static_cast<int>(requested);
  }
  return std::max(1, threads / sharers);
}

int share_threads(int tasks) { return std::exchange(sharers, std::max(1, tasks)); }

void set_thread_limit(int threads) { thread_limit = threads; }

Job::Job(int threads, Observer observer)
    : threads_(threads),
      observer_(std::move(observer)),
      outer_(std::exchange(context.job, this)),
      last_notice_(std::chrono::steady_clock::now()) {}

Job::~Job() { context.job = outer_; }

int Job::threads() {
  if (threads_ <= 0) threads_ = default_threads();
  return threads_;
}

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
  const bool is_waiting =
      context.region == nullptr && context.job != nullptr && context.job->team().has_helpers();
  const double useful =
      std::min(static_cast<double>(tasks),
               cycles / (is_waiting ? cycles_per_waiting_worker : cycles_per_new_worker));
  if (useful < 2 || context.region != nullptr) return 1;
  const int threads = context.job != nullptr ? context.job->threads() : default_threads();
  return static_cast<int>(std::min<double>(useful, threads));
}

void run_workers(Index tasks, int workers, const std::function<void(Index, int)>& body) {
  Region region;
  const Context outer = context;
  // Handing out a task moves a cache line between cores, which can take as long as a small task.
  const Index step = std::clamp<Index>(tasks / (Index{32} * workers), 1, 16);
  const Team::Work work = [&](int worker) {
    context = {outer.job, &region, worker > 0};
    region.attempt([&] {
      for (Index first = 0; (first = region.next_task.fetch_add(step)) < tasks;) {
        checkpoint();
        for (Index task = first; task < smaller(first + step, tasks); ++task) body(task, worker);
      }
    });
  };
  std::optional<Team> own;
  Team& team = outer.job != nullptr ? outer.job->team() : own.emplace();
  region.attempt([&] { team.open(workers, work); });
  work(0);
  // The observer must still be heard while a helper finishes a long task.
  while (!team.close(notice_interval)) region.attempt([] { checkpoint(); });
  context = outer;
  if (region.error) std::rethrow_exception(region.error);
}

bool is_in_region() { return context.region != nullptr; }

}  // namespace splinefast
