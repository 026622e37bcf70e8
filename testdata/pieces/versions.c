// One function, compiled for several processors.
#include "tally.h"

static long blends, privates;

#ifdef __x86_64__
#define VERSIONS __attribute__((target_clones("default", "sse4.2", "avx2", "arch=core2")))
#else
#define VERSIONS OUT_OF_LINE
#endif

VERSIONS int blend(int left, int right) {
  TALLY(blends);
  return left * 3 + right;
}

VERSIONS static int private_blend(int left, int right) {
  TALLY(privates);
  return left * 5 + right;
}

int main(void) {
  int total = 0;
  for (int i = 0; i < opaque(12); i++)
    total += blend(i, 1) + private_blend(i, 2);
  REPORT("blend", blends);
  REPORT("private_blend", privates);
  return total == 0;
}
