// A coroutine becomes a function that starts it, and others that resume and destroy it.
#include <coroutine>

#include "tally.h"

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

static long walks, strolls;
volatile int sink;

OUT_OF_LINE Task walk(int steps) {
  TALLY(walks);
  for (int i = 0; i < steps; i++) {
    sink = i;
    co_await std::suspend_always{};
  }
}

struct Park {
  // The compiler may inline the part that starts it.
  Task stroll(int steps) {
    TALLY(strolls);
    while (steps-- > 0)
      co_await std::suspend_always{};
  }
};

OUT_OF_LINE static void finish(Task task) {
  while (!task.handle.done())
    task.handle.resume();
  task.handle.destroy();
}

int main() {
  for (int i = 0; i < opaque(5); i++) {
    finish(walk(3 + i));
    finish(Park{}.stroll(i));
  }
  REPORT("walk", walks);
  REPORT("Park::stroll", strolls);
}
