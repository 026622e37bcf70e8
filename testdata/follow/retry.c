// Calls peek 30 times. A third of the calls fault at its first instruction and
// are resumed, as under a collector's write barrier, and a third are abandoned.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

static long *page;
static volatile int abandon;
static sigjmp_buf caller;

__attribute__((noipa)) long twice(long n) { return 2 * n; }
__attribute__((noipa)) long peek(long *cell) { return *cell > 3 ? twice(*cell) + 1 : 0; }

static void on_fault(int signal)
{
	mprotect(page, 4096, PROT_READ);
	if (abandon)
		siglongjmp(caller, 1);
}

int main(int count, char **words)
{
	page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_fault);
	for (volatile int i = 0; i < 30; i++) {
		if (count == 1 && i % 3)
			mprotect(page, 4096, PROT_NONE);
		abandon = i % 3 == 2;
		if (!sigsetjmp(caller, 1))
			peek(page);
	}
	return 0;
}
