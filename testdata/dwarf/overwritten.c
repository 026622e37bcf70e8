// Parameters that are gone by the marked lines, in functions that are called
// through pointers, so that no caller's debug info tells what was passed.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

void keep(long value);

static void nested(int depth, const char *name);
static void (*volatile call_nested)(int, const char *) = nested;

static void nested(int depth, const char *name)
{
	if (depth > 0)
		call_nested(depth - 1, name + 1);
	keep(0);
	keep(1); // AT nested depth name
	keep(2);
}

static void around(long number, void (*between)(void))
{
	keep(number);
	between();
	keep(3); // AT around number
	keep(4);
}
static void (*volatile call_around)(long, void (*)(void)) = around;

static void yield(void) { sched_yield(); }

static void *thread(void *base)
{
	for (long i = 0; i < 500; i++)
		call_around((long)base + i, yield);
	return NULL;
}

static void split(void)
{
	if (fork())
		wait(NULL);
}

static void await_line(void)
{
	puts("inside");
	fflush(stdout);
	getchar();
}

// Only the last of many calls gets to the marked line.
static volatile long calls_left;

static void seldom(long number)
{
	keep(number);
	if (!calls_left)
		keep(5); // AT seldom number
	keep(6);
}
static void (*volatile call_seldom)(long) = seldom;

static void serve(void)
{
	while (getchar() != EOF) {
		for (calls_left = 20000; calls_left--;)
			call_seldom(calls_left + 100);
		puts("served");
		fflush(stdout);
	}
}

// Two coroutines take turns on one stack, which is copied out and in between.
static ucontext_t scheduler, coroutine;
static char stack[1 << 16], copy[sizeof(stack)];

static void suspend(void) { swapcontext(&coroutine, &scheduler); }

static void run_coroutine(int number)
{
	call_around(number, suspend);
	keep(number);
}

static void begin_coroutine(int number)
{
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, (void (*)(void))run_coroutine, 1, number);
	swapcontext(&scheduler, &coroutine);
}

static void share_stack(void)
{
	begin_coroutine(1);
	ucontext_t first = coroutine;
	memcpy(copy, stack, sizeof(stack));
	begin_coroutine(2);
	swapcontext(&scheduler, &coroutine);
	memcpy(stack, copy, sizeof(stack));
	coroutine = first;
	swapcontext(&scheduler, &coroutine);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "nest")) {
		call_nested(3, "abcd");
	} else if (!strcmp(argv[1], "threads")) {
		pthread_t threads[4];
		for (long i = 0; i < 4; i++)
			pthread_create(&threads[i], NULL, thread, (void *)(500 * i));
		for (int i = 0; i < 4; i++)
			pthread_join(threads[i], NULL);
	} else if (!strcmp(argv[1], "fork")) {
		call_around(7, split);
	} else if (!strcmp(argv[1], "share")) {
		share_stack();
	} else {
		call_around(1, await_line);
		call_around(2, yield);
		serve();
	}
	return argc - 2;
}
