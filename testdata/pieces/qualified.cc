volatile int sink;

namespace {
__attribute__((noinline)) void hidden(int n) { sink = n; }
} // namespace

namespace yard {
static inline __attribute__((always_inline)) void melted(int n) { sink = n + 1; }
} // namespace yard

int main(int count, char **) {
  hidden(count);
  yard::melted(count);
}
