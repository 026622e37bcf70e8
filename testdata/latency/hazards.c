// Calls that end in unusual ways. Each line of output names a function, with how
// many of its calls a tracer can time and how many it cannot.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif
#define EXPECT(function, timed, unfinished) printf("%s %d %d\n", #function, timed, unfinished)

static volatile long sink;

static jmp_buf landing;

PROBED void leap(int i)
{
	if (i % 3 == 0)
		longjmp(landing, 1);
	sink++;
}

PROBED void leapt_over(int i)
{
	leap(i);
	sink++;
}

static void (*volatile leap_pointer)(int) = leap;

PROBED void tail_leap(int i) { leap_pointer(i); }

// After longjmp, control reaches the instruction that follows the call.
PROBED void rejoin(int i)
{
	if (__builtin_expect(!setjmp(landing), 1))
		tail_leap(i);
	sink++;
}

static void long_jumps(void)
{
	for (int i = 0; i < 9; i++)
		rejoin(i);
	EXPECT(tail_leap, 6, 3);
	for (volatile int i = 0; i < 30; i++)
		if (!setjmp(landing))
			leapt_over(i);
	EXPECT(leap, 26, 13);
	EXPECT(leapt_over, 20, 10);
}

enum { FIBERS = 3, HOPS = 4 };
static ucontext_t fibers[FIBERS], scheduler;

// Each call starts on one thread and ends on the next.
PROBED void hop(int fiber)
{
	swapcontext(&fibers[fiber], &scheduler);
	sink++;
}

PROBED void fiber_main(int fiber)
{
	for (;;)
		hop(fiber);
}

static void *resume_all(void *unused)
{
	for (int i = 0; i < FIBERS; i++)
		swapcontext(&scheduler, &fibers[i]);
	return unused;
}

static void migrating_fibers(void)
{
	static char stacks[FIBERS][1 << 16];
	for (int i = 0; i < FIBERS; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
		makecontext(&fibers[i], (void (*)(void))fiber_main, 1, i);
	}
	for (int round = 0; round <= HOPS; round++) {
		pthread_t thread;
		pthread_create(&thread, NULL, resume_all, NULL);
		pthread_join(thread, NULL);
	}
	EXPECT(hop, FIBERS * HOPS, FIBERS);
	EXPECT(fiber_main, 0, FIBERS);
}

PROBED void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	sink++;
}

PROBED void interrupted(int signal)
{
	if (signal)
		raise(signal);
	sink++;
}

static sigjmp_buf escape;

PROBED void handler(int signal)
{
	interrupted(0);
	if (signal == SIGHUP)
		siglongjmp(escape, 1);
	sink++;
}

static void signals(void)
{
	// This stack lies above the frames that its handler interrupts.
	char above[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof above}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
	sigaction(SIGHUP, &(struct sigaction){.sa_handler = handler}, NULL);
	for (volatile int i = 0; i < 5; i++) {
		interrupted(SIGUSR1);
		interrupted(SIGUSR2);
		if (!sigsetjmp(escape, 1))
			interrupted(SIGHUP);
	}
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
	EXPECT(handler, 10, 5);
	EXPECT(interrupted, 25, 5);
}

PROBED __attribute__((cold)) long complain(long i) { return sink += i; }

PROBED long has_cold_part(long i)
{
	if (i % 4 == 0)
		return complain(i) + complain(1);
	return i + 1;
}

PROBED long tail_callee(long i) { return sink += i; }

PROBED long direct_tail(long i) { return tail_callee(i + 1); }

PROBED long conditional_tail(long i) { return i & 1 ? tail_callee(i) : 0; }

long (*volatile pointer)(long) = tail_callee;

PROBED long indirect_tail(long i) { return pointer(i + 2); }

PROBED long tail_to_indirect_tail(long i) { return indirect_tail(i + 3); }

PROBED long hidden_tail(long i) { return pointer(i + 4); }

PROBED int library_tail(void) { return getppid(); }

PROBED long chain5(long i) { return direct_tail(i + 5); }
PROBED long chain4(long i) { return chain5(i + 4); }
PROBED long chain3(long i) { return chain4(i + 3); }
PROBED long chain2(long i) { return chain3(i + 2); }
PROBED long long_chain(long i) { return chain2(i + 1); }

PROBED long has_switch(long i)
{
	switch (i & 7) {
	case 0: return sink + 3;
	case 1: return sink * 5;
	case 2: return sink ^ 9;
	case 3: return sink / 7;
	case 4: return sink - i;
	case 5: return sink | 64;
	}
	return 0;
}

static void unusual_returns(void)
{
	long (*volatile through_pointer)(long) = hidden_tail;
	for (long i = 0; i < 16; i++) {
		sink += has_cold_part(i) + has_switch(i) + (library_tail() < 0);
		sink += tail_callee(i) + direct_tail(i) + conditional_tail(i) + long_chain(i);
		sink += indirect_tail(i) + tail_to_indirect_tail(i) + through_pointer(i);
		sink &= 0xffff;
	}
	EXPECT(has_cold_part, 16, 0);
	EXPECT(has_switch, 16, 0);
	EXPECT(library_tail, 16, 0);
	EXPECT(tail_callee, 6 * 16 + 8, 0);
	EXPECT(direct_tail, 2 * 16, 0);
	EXPECT(conditional_tail, 16, 0);
	EXPECT(long_chain, 16, 0);
	EXPECT(indirect_tail, 2 * 16, 0);
	EXPECT(tail_to_indirect_tail, 16, 0);
#ifdef __OPTIMIZE__
	// Neither its caller nor its callee can be read from the code.
	EXPECT(hidden_tail, 0, 16);
#else
	EXPECT(hidden_tail, 16, 0);
#endif
}

PROBED _Noreturn void never_returns(void) { exit(sink % 100 + 1); }

int main(void)
{
	long_jumps();
	migrating_fibers();
	descend(1000);
	EXPECT(descend, 1000, 0);
	signals();
	unusual_returns();
	EXPECT(never_returns, 0, 1);
	EXPECT(main, 0, 1);
	never_returns();
}
