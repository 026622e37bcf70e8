// spin ROUNDS CALLS THREADS: calls work, or with 0 rounds pushes, in each thread,
// and prints the mean nanoseconds of a call as its caller sees them.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long rounds, calls;

// The fences keep the processor from overlapping one call with the next.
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

static void *call_often(void *unused)
{
	for (long i = 0; i < calls; i++)
		rounds ? (void)work(rounds) : pushes();
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	rounds = atol(argv[1]), calls = atol(argv[2]);
	int threads = atoi(argv[3]);
	pthread_t others[threads];
	double began = now();
	for (int i = 1; i < threads; i++)
		pthread_create(&others[i], NULL, call_often, NULL);
	call_often(NULL);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	printf("%f\n", (now() - began) / calls);
}
