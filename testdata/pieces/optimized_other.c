#include "tally.h"

extern long *digs_counter;
extern volatile int sink;
static long crossings;

OUT_OF_LINE static int dig(int depth) {
  TALLY(*digs_counter);
  return sink = depth * depth + 1;
}

int from_other_file(int value) {
  TALLY(crossings);
  return dig(value) + 1;
}

void report_other_file(void) { REPORT("from_other_file", crossings); }
