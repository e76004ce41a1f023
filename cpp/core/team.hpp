// Helper threads that serve a run of parallel regions, and end with the object.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace splinefast {

class Team {
 public:
  using Work = std::function<void(int)>;

  Team() = default;
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  bool has_helpers() const { return !helpers_.empty(); }

  // Lets helpers 1 to workers − 1 each call work(its number), which must not throw.
  void open(int workers, const Work& work);
  // Admits no more, so that a helper that the system has not scheduled delays nobody. Returns
  // whether those admitted finished in time; call again until they have.
  bool close(std::chrono::milliseconds patience);

 private:
  void serve(int number);

  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable opened_;
  std::condition_variable finished_;
  const Work* work_ = nullptr;
  int workers_ = 0;
  bool is_ending_ = false;
  // Changed under the mutex, but also watched without it.
  std::atomic<long> generation_{0};
  std::atomic<int> busy_{0};
};

}  // namespace splinefast
