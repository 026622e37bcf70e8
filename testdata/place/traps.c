// Calls each hand-made function, and prints its name, its calls and a sum of its results.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#define SHARED(X) X(move_past_frame) X(move_past_clobber) X(stay_before_fault) X(stay_before_loop) \
	X(stay_before_computed) X(far_intruder) X(stay_before_far) X(stay_before_symbol) X(second_entry) X(loops_to_entry)
#ifdef __x86_64__
#define ALL(X) SHARED(X) X(move_past_endbr) X(move_past_store) X(stay_before_case) X(stay_before_goto) \
	X(stay_before_cold) X(stay_before_pad) X(near_intruder) X(stay_before_near) X(unsafe_lock) X(unsafe_avx) \
	X(unsafe_exchange) X(unsafe_flags) X(unsafe_nops) X(inner_repeat) X(inner_syscall) X(skip_lock_then_loop) \
	X(holds_data) X(padded_return) X(loops_twice) X(loops_by_jump) X(loops_unseen) \
	X(stay_before_formed) X(stay_before_pointed) X(indirect_intruder)
#else
#define ALL(X) SHARED(X) X(unsafe_acquire) X(inner_exclusive) X(skip_exclusive)
#endif

typedef long trap(long n, long *cell, long, long, long, long, long seventh, long, long ninth);
#define DECLARE(name) trap name;
ALL(DECLARE)

long cell;
static sigjmp_buf recovery;

static long *guarded;

// Repairs a fault on the guarded page and resumes; abandons a call with any other.
static void recover(int signal, siginfo_t *info, void *context)
{
	if (info->si_addr != guarded)
		siglongjmp(recovery, signal);
	mprotect(guarded, 1, PROT_READ);
}

static void exercise(const char *name, trap *function)
{
	volatile long sum = 0, calls = 0;
	for (long n = 1; n <= 20; n++, calls++)
		sum += n * function(n, &cell, 3, 4, 5, 6, 700 + n, 8, 900 + n);
	for (volatile int i = 0; i < 6 && function == stay_before_fault; i++, calls++) {
		mprotect(guarded, 1, PROT_NONE);
		if (!sigsetjmp(recovery, 1))
			sum += function(0, i % 3 ? NULL : guarded, 3, 4, 5, 6, 700, 8, 900);
	}
	printf("%s %ld %ld\n", name, calls, sum);
}

// With an argument, the program dies in its second call of stay_before_fault.
int main(int argc, char **argv)
{
	for (long *p = &cell; argc > 1; p = NULL)
		stay_before_fault(0, p, 3, 4, 5, 6, 700, 8, 900);
	guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, NULL);
#define EXERCISE(name) exercise(#name, name);
	ALL(EXERCISE)
}
