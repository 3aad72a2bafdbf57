// Threads that share a loop.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace ferrule {

/// The thread that brings a loop does its share, or all of it if the pool is busy with another.
class ThreadPool {
 public:
  static constexpr int max_threads = 256;

  using Body = void (*)(void* closure, std::int64_t begin, std::int64_t end);

  /// `threads` counts the caller. Refuses a count outside [1, max_threads].
  explicit ThreadPool(int threads);
  ~ThreadPool();

  /// Calls `body`, which must not throw, on disjoint ranges that cover [0, count), and waits for
  /// them. A loop that a body starts runs on that body's thread. Allocates nothing.
  void parallel_for(Body body, void* closure, std::int64_t count);

 private:
  struct Loop {
    Body body = nullptr;
    void* closure = nullptr;
    std::int64_t count = 0;
    std::int64_t chunk = 0;
  };

  void serve();
  void take_chunks();
  void stop();

  std::mutex mutex_;
  std::condition_variable announced_;
  std::condition_variable deserted_;

  // Written under the mutex. The atomics among these are also read without it, while spinning.
  Loop loop_;
  bool open_ = false;  ///< Whether workers may still join `loop_`.
  bool stopping_ = false;
  std::atomic<std::uint32_t> announcements_ = 0;
  std::atomic<int> helpers_ = 0;

  std::atomic<bool> busy_ = false;
  std::atomic<std::int64_t> next_ = 0;
  std::vector<std::thread> workers_;
};

}  // namespace ferrule
