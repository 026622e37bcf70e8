// Functions that optimizers clone, split and specialize.
#include <stdlib.h>

#include "tally.h"

struct box {
  long unused[6];
  int width, height;
};

static long areas, scales, guards, checks, applies, digs;
volatile int sink;
int from_other_file(int);
void report_other_file(void);

OUT_OF_LINE static int area(const struct box *box, int ignored) {
  TALLY(areas);
  return box->width * box->height;
}

OUT_OF_LINE static int scale(int value, int factor) {
  TALLY(scales);
  for (int i = 0; i < factor; i++)
    sink = value / (factor + i);
  return value * factor;
}

// A quick test before a long rest invites partial inlining.
int guarded(int value) {
  TALLY(guards);
  if (__builtin_expect(value < 90, 1))
    return 0;
  for (int i = 0; i < value; i++) {
    fprintf(stderr, "%.0d", 0);
    sink = rand() + rand() + rand();
    sink = rand() + rand() + rand();
  }
  return sink;
}

__attribute__((cold, noinline)) static void complain(int value) { sink = value; }

OUT_OF_LINE int checked(int value) {
  TALLY(checks);
  if (value % 10 == 0) {
    complain(value);
    complain(value + 1);
    complain(value + 2);
    sink = rand() + value;
  }
  return value + sink;
}

static int twice(int value) { return 2 * value; }
static int thrice(int value) { return 3 * value; }

OUT_OF_LINE static int apply(int (*step)(int), int times) {
  TALLY(applies);
  int total = 0;
  for (int i = 0; i < times; i++)
    total += step(sink + i);
  return total;
}

// The other file has a static function of this name too.
OUT_OF_LINE static int dig(int depth) {
  TALLY(digs);
  return sink = depth;
}
long *digs_counter = &digs;

int main(void) {
  for (int i = 0; i < opaque(100); i++) {
    struct box box = {.width = i, .height = 2};
    sink = area(&box, i) + scale(i, 3) + scale(i, 7) + guarded(i) + guarded(i / 2) + checked(i);
    sink = apply(twice, i % 5) + apply(thrice, i % 3) + dig(i) + from_other_file(i);
  }
  REPORT("area", areas);
  REPORT("scale", scales);
  REPORT("guarded", guards);
  REPORT("checked", checks);
  REPORT("apply", applies);
  REPORT("dig", digs);
  report_other_file();
}
