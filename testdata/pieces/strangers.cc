// Symbols as a compiler of the future, or one that vectorizes calls, may make them.
#include "tally.h"

volatile int sink;

extern "C" OUT_OF_LINE void plain(int n) { sink = n; }
OUT_OF_LINE void mangled(int n) { sink = n + 1; }
extern "C" OUT_OF_LINE void scalar(int n) { sink = n + 2; }

OUT_OF_LINE void plain_copy(int n) __asm__("plain.novel.0");
void plain_copy(int n) { sink = n + 3; }
OUT_OF_LINE void mangled_copy(int n) __asm__("_Z7mangledi.novel.0");
void mangled_copy(int n) { sink = n + 4; }
OUT_OF_LINE void scalar_copy(int n) __asm__("_ZGVbN4v_scalar");
void scalar_copy(int n) { sink = n + 5; }

// An empty cold part has the address of the next.
OUT_OF_LINE void plain_cold() __asm__("plain.cold");
void plain_cold() { sink = 0; }
void scalar_cold() __asm__("scalar.cold") __attribute__((alias("plain.cold")));

int main() {
  for (int i = 0; i < opaque(3); i++)
    plain(i), mangled(i), scalar(i);
  for (int i = 0; i < opaque(5); i++)
    plain_copy(i), mangled_copy(i), scalar_copy(i);
}
