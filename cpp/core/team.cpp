#include "core/team.hpp"

#include "core/cores.hpp"

namespace splinefast {
namespace {

// Waking a sleeping thread takes tens of microseconds, which is as long as many regions last.
template <class Condition>
void watch_briefly(const Condition& is_met) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (!is_met() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

Team::~Team() {
  if (helpers_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
    ++generation_;
  }
  opened_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Team::open(int workers, const Work& work) {
  {
    const std::scoped_lock lock(mutex_);
    work_ = &work;
    workers_ = workers;
    ++generation_;
  }
  opened_.notify_all();
  for (int number = static_cast<int>(helpers_.size()) + 1; number < workers; ++number) {
    place_helper(helpers_.emplace_back(&Team::serve, this, number));
  }
}

bool Team::close(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  workers_ = 0;
  lock.unlock();
  const auto is_idle = [&] { return busy_ == 0; };
  watch_briefly(is_idle);
  if (is_idle()) return true;
  lock.lock();
  return finished_.wait_for(lock, patience, is_idle);
}

void Team::serve(int number) {
  for (long seen = 0;;) {
    const auto is_new = [&] { return generation_ != seen; };
    watch_briefly(is_new);
    std::unique_lock lock(mutex_);
    opened_.wait(lock, is_new);
    seen = generation_;
    if (is_ending_) return;
    if (number >= workers_) continue;
    ++busy_;
    const Work& work = *work_;
    lock.unlock();
    work(number);
    lock.lock();
    --busy_;
    finished_.notify_one();
  }
}

}  // namespace splinefast
