// Prints the nanoseconds that a call takes, in the quickest of many rounds.
#include <stdio.h>
#include <string.h>
#include <time.h>

__attribute__((noipa, patchable_function_entry(1))) void transmit(const char *data, long length)
{
	asm volatile("");
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void)
{
	enum { ROUNDS = 20, CALLS = 2000 };
	char data[256];
	memset(data, 'a', sizeof(data));
	double best = 1e18;
	for (int round = 0; round < ROUNDS; round++) {
		double began = now();
		for (int i = 0; i < CALLS; i++)
			transmit(data, sizeof(data));
		double took = (now() - began) / CALLS;
		best = took < best ? took : best;
	}
	printf("%f", best);
}
