// Functions with equal code, which a compiler or a linker may fold into one.
#include "tally.h"

volatile int level;

OUT_OF_LINE void raise_flag(int height) { level = height * 5 + 1; }
OUT_OF_LINE void lower_flag(int depth) { level = depth * 5 + 1; }
OUT_OF_LINE void wave_flag(int times) { level = times * 7 + 2; }
void shake_flag(int) __attribute__((alias("wave_flag")));

int main(void) {
  long raises = 0, lowers = 0, waves = 0;
  for (; raises < opaque(4); raises++)
    raise_flag(raises);
  for (; lowers < opaque(9); lowers++)
    lower_flag(40 + lowers);
  for (; waves < opaque(2); waves++)
    wave_flag(waves);
  REPORT("raise_flag", raises);
  REPORT("lower_flag", lowers);
  REPORT("wave_flag", waves);
}
