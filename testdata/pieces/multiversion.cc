// C++ overloads a function by processor, and names the IFUNC after neither version.
#include "tally.h"

static long mixes;

#ifdef __x86_64__
__attribute__((target("sse4.2"))) int mix(int value) {
  TALLY(mixes);
  return value * 3;
}
__attribute__((target("default")))
#else
OUT_OF_LINE
#endif
int mix(int value) {
  TALLY(mixes);
  return value * 5;
}

int main() {
  int total = 0;
  for (int i = 0; i < opaque(9); i++)
    total += mix(i);
  REPORT("mix", mixes);
  return total == 0;
}
