// The body of a parallel region or a task becomes a function, which each thread calls.
#include "tally.h"

static long sums, spawns;

OUT_OF_LINE int sum_below(int limit) {
  TALLY(sums);
  int total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(3)
  for (int i = 0; i < limit; i++)
    total += i;
  return total;
}

OUT_OF_LINE static int spawn(int size) {
  TALLY(spawns);
  int cells[size], total = 0;
  cells[0] = size;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task firstprivate(size) shared(total)
  total = size + cells[0];
  return total;
}

int main(void) {
  int total = 0;
  for (int i = 0; i < opaque(10); i++)
    total += sum_below(100 + i) + spawn(i + 1);
  REPORT("sum_below", sums);
  REPORT("spawn", spawns);
  return total == 0;
}
