// Each function of these programs counts its own calls, and main prints the counts as
// lines of "NAME COUNT", with NAME as a probe would spell it.
#include <stdio.h>

#define OUT_OF_LINE __attribute__((noinline))
#define TALLY(counter) (*(volatile long *)&(counter) = *(volatile long *)&(counter) + 1)
#define REPORT(name, counter) printf("%s %ld\n", name, counter)

// Makes a value unknown to the optimizer.
static inline int opaque(int value) {
  __asm__ volatile("" : "+r"(value));
  return value;
}
