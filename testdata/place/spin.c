// spin ROUNDS CALLS THREADS: calls work, or with 0 rounds pushes, in each thread,
// and prints the nanoseconds of a call as its caller sees them: the median over
// batches of calls, which leaves out the times when it was preempted.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long rounds, calls;

// The fence keeps the processor from overlapping one call with the next.
__attribute__((noipa)) unsigned long work(long rounds)
{
	unsigned long x = rounds;
	for (long i = 0; i < rounds; i++)
		x = x * x + 3;
	__asm__ volatile("lfence" : "+r"(x));
	return x;
}

// The kernel emulates its first instruction.
__attribute__((naked)) void pushes(void) { __asm__("push %rbx; pop %rbx; ret"); }

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static void *call_often(void *median)
{
	long batches = calls < 2000 ? calls : 2000, batch = calls / batches;
	double times[batches];
	for (int i = 0; i < batches; i++) {
		double began = now();
		for (long call = 0; call < batch; call++)
			rounds ? (void)work(rounds) : pushes();
		times[i] = (now() - began) / batch;
	}
	qsort(times, batches, sizeof *times, ascending);
	*(double *)median = times[batches / 2];
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	rounds = atol(argv[1]), calls = atol(argv[2]);
	int threads = atoi(argv[3]);
	pthread_t others[threads];
	double medians[threads];
	for (int i = 1; i < threads; i++)
		pthread_create(&others[i], NULL, call_often, &medians[i]);
	call_often(&medians[0]);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	printf("%f\n", medians[0]);
}
