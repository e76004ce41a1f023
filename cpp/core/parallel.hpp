// All threading, and the cancelling of long work.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <ranges>

#include "core/team.hpp"
#include "core/view.hpp"

namespace splinefast {

// The limit if one is set; otherwise the allowed cores, capped by OMP_NUM_THREADS.
int default_threads();
// Divides the default, for this thread alone, among tasks that run side by side. Returns the
// previous number of tasks.
int share_threads(int tasks);
// A process-wide default. Zero removes it.
void set_thread_limit(int threads);

// Settings for the kernels that this thread calls while the object lives. A job within another
// borrows its helpers.
class Job {
 public:
  // Called on the constructing thread, about ten times a second, with the share of the work that
  // is done. It cancels the work by throwing.
  using Observer = std::function<void(double)>;

  // Zero threads means default_threads().
  explicit Job(int threads, Observer observer = {});
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  int threads();
  Team& team() { return outer_ != nullptr ? outer_->team() : team_; }
  void advance(double share);
  void notify();

 private:
  int threads_;
  Observer observer_;
  Job* outer_;
  Team team_;
  std::atomic<double> done_{0};
  std::chrono::steady_clock::time_point last_notice_;
};

// Reports a further share of the work as done, and throws if the work has been cancelled.
void checkpoint(double share = 0);

// How many workers pay for themselves on `tasks` tasks that take `cycles` processor cycles in all.
// That is a rough count of a loop's operations, which decides nothing else. One inside a parallel
// region, so regions never nest.
int worker_count(Index tasks, double cycles);

bool is_in_region();
void run_workers(Index tasks, int workers, const std::function<void(Index, int)>& body);

// Calls body(task, worker) for each task. Each worker meets its tasks in increasing order. The
// first exception stops the others and is rethrown. Threads end with the Job, so forking is safe.
template <class Body>
void parallel_for(Index tasks, int workers, const Body& body) {
  if (workers > 1 && !is_in_region()) {
    run_workers(tasks, workers, std::cref(body));
    return;
  }
  for (Index task = 0; task < tasks; ++task) {
    if (task % 16 == 15) checkpoint();
    body(task, 0);
  }
}

// One worker's run of `count` items, where each must keep its own sums.
inline auto share_of(Index count, Index share, Index workers) {
  return std::views::iota(count * share / workers, count * (share + 1) / workers);
}

// Calls body(top, height) on runs of rows, in parallel.
template <class Body>
void for_row_runs(Index rows, Index height, double cycles_per_row, const Body& body) {
  const Index tasks = divide_up(rows, height);
  parallel_for(tasks, worker_count(tasks, cycles_per_row * rows), [&](Index task, int /*worker*/) {
    body(task * height, smaller(height, rows - task * height));
  });
}

}  // namespace splinefast
