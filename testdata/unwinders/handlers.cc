#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

static void handle(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGFPE, &action, nullptr);
}

extern "C" int throwing(int (*divide)(int, int), int parts) {
  handle([](int) { throw 1; });
  try {
    return divide(10, parts);
  } catch (int) {
    return -1;
  }
}

// Gives the depth of the stack at the fault, as a crash reporter sees it.
extern "C" int reporting(int (*divide)(int, int), int parts) {
  static sigjmp_buf resume;
  handle([](int) {
    void *frames[32];
    siglongjmp(resume, backtrace(frames, 32));
  });
  if (int depth = sigsetjmp(resume, 1))
    return -depth;
  return divide(10, parts);
}
