// Checks the code between two functions for breakpoints before main runs, as wolfCrypt's
// FIPS module does. Build with -fno-toplevel-reorder.
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noipa))

KEPT int wolfCrypt_FIPS_first(void) { return 0; }
KEPT int inside(int n) { return n + 1; }
KEPT int wolfCrypt_FIPS_last(void) { return 1; }

KEPT int outside(int n) { return inside(n * 2); }

__attribute__((constructor)) static void check(void) {
  const char *start = (const char *)wolfCrypt_FIPS_first, *end = (const char *)wolfCrypt_FIPS_last;
  if (memchr(start, 0xcc, end - start))
    abort();
}

int main(void) { return outside(1) + outside(2) != 8; }
