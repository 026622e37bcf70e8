// Functions whose debug info names them otherwise than their symbols do. Each is
// inlined in main, and called once more through a pointer.
volatile int sink;

static inline __attribute__((always_inline)) void step(int n) { sink = sink + n; }
static inline __attribute__((always_inline)) void step(long n) { sink = sink - n; }

namespace api {
extern "C" inline __attribute__((always_inline)) void exported(int n) { sink = sink * n; }
inline __attribute__((always_inline)) void member(int n) { sink = sink ^ n; }
inline namespace v2 {
void versioned() { sink = 0; }
} // namespace v2
} // namespace api

void (*volatile byInt[])(int) = {step, api::exported, api::member};
void (*volatile byLong)(long) = step;

int main() {
  for (volatile int i = 0; i < 5; i = i + 1) {
    step(i);
    api::exported(i);
    api::member(i);
  }
  for (volatile long i = 0; i < 3; i = i + 1)
    step(i);
  for (auto f : byInt)
    f(1);
  byLong(1);
}
