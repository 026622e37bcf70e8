// Reaches leaf in a different way for each argument, once.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile int sink;

APART int leaf(int n)
{
	volatile char buffer[100];
	buffer[n] = 1;
	sink += atoi("1"); // middle
	return buffer[n];
}

static inline __attribute__((always_inline)) void inlined(void)
{
	sink += leaf(1);
	sink++;
}

APART static void direct(void)
{
	inlined();
	sink++;
}

APART static int compare(const void *a, const void *b)
{
	sink += leaf(2);
	return *(const int *)a - *(const int *)b;
}

APART static void sorted(void)
{
	int pair[] = { 2, 1 };
	qsort(pair, 2, sizeof(int), compare);
	sink += pair[0];
}

APART static void handler(int number)
{
	sink += leaf(number);
}

APART static void signalled(int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	sink++;
}

// Its frame address takes a DWARF expression, and most of it is never touched.
APART static void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *untouched = alloca(size);
	aligned[0] = untouched[0] = 3;
	sink += leaf(aligned[0]);
}

APART static void *threaded(void *unused)
{
	sink += leaf(4);
	return unused;
}

APART static void recurse(int depth)
{
	volatile char padding[200];
	padding[0] = 5;
	if (depth)
		recurse(depth - 1);
	else
		sink += leaf(padding[0]);
	sink++;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		pthread_t thread;
		if (!strcmp(argv[i], "direct"))
			direct();
		else if (!strcmp(argv[i], "qsort"))
			sorted();
		else if (!strcmp(argv[i], "signal"))
			signalled(0);
		else if (!strcmp(argv[i], "realigned"))
			realigned(40000 + argc);
		else if (!strcmp(argv[i], "thread") && !pthread_create(&thread, NULL, threaded, NULL))
			pthread_join(thread, NULL);
		else if (!strcmp(argv[i], "altstack") && !sigaltstack(&(stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 }, NULL))
			signalled(SA_ONSTACK);
		else
			recurse(atoi(argv[i]));
	}
	return 0;
}
