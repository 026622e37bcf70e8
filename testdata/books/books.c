// Work that strains what a tracer keeps: books SCENARIO [N].
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

static long amount;

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

// Saving a register gives it an instruction that the kernel emulates, so that hits come fast.
PROBED long item(long n, const char *text)
{
#ifdef __x86_64__
	__asm__ volatile("" ::: "rbx");
#endif
	return n + 1;
}

PROBED void descend(long levels)
{
	if (levels > 1)
		descend(levels - 1);
	NO_TAIL_CALL();
}

static jmp_buf top;

// Each depth leaves a call that nothing ends or replaces.
PROBED void abandon(int leaves)
{
	if (leaves)
		longjmp(top, 1);
	NO_TAIL_CALL();
}

PROBED static void abandon_below(long bytes)
{
	volatile char padding[bytes];
	padding[0] = 0;
	abandon(1);
	NO_TAIL_CALL();
}

PROBED void outer(void)
{
	for (long i = 0; i < amount; i++)
		item(i, "inner");
	NO_TAIL_CALL();
}

PROBED void rest(long microseconds)
{
	if (microseconds)
		usleep(microseconds);
	NO_TAIL_CALL();
}

static pthread_barrier_t everyone;

PROBED void span_start(void) { NO_TAIL_CALL(); }
PROBED void span_end(void) { NO_TAIL_CALL(); }

static void *in_span(void *unused)
{
	span_start();
	pthread_barrier_wait(&everyone);
	span_end();
	return NULL;
}

static void *items(void *unused)
{
	for (long i = 0; i < amount; i++)
		item(i, "a short text");
	return NULL;
}

static void *deep(void *unused)
{
	descend(amount);
	return NULL;
}

static void in_threads(long count, size_t stack, void *(*work)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack);
	pthread_attr_setguardsize(&attributes, 0);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &attributes, work, NULL))
			abort();
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *scenario = argv[1];
	amount = argc > 2 ? atol(argv[2]) : 0;
	setlinebuf(stdout);
	if (!strcmp(scenario, "burst")) {
		in_threads(4, 1 << 20, items);
	} else if (!strcmp(scenario, "deep")) {
		in_threads(1, 64 << 20, deep);
	} else if (!strcmp(scenario, "spans")) {
		pthread_barrier_init(&everyone, NULL, amount);
		in_threads(amount, 128 << 10, in_span);
	} else if (!strcmp(scenario, "abandon")) {
		for (volatile long i = 1; i <= amount; i++)
			if (!setjmp(top))
				abandon_below(16 * i);
		abandon(0);
	} else if (!strcmp(scenario, "nested")) {
		outer();
	} else if (!strcmp(scenario, "rests")) {
		for (int i = 0; i < 1000; i++)
			rest(i == 500 ? 200000 : 0);
	} else if (!strcmp(scenario, "clock")) {
		long before = now();
		item(0, "");
		printf("%ld %ld\n", before, now());
	} else if (!strcmp(scenario, "serve")) {
		// Each line of input asks for so many calls.
		fputs("ready\n", stderr);
		while (scanf("%ld", &amount) == 1) {
			items(NULL);
			fprintf(stderr, "made %ld\n", amount);
		}
	}
}
