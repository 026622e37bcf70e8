// A thousand functions side by side, of which ten are hot. Their neighbours are
// called now and then, until the input ends. It prints the number of those calls.
#include <poll.h>
#include <stdio.h>

#define TEN(m, f, n) m(f, n##0) m(f, n##1) m(f, n##2) m(f, n##3) m(f, n##4) m(f, n##5) m(f, n##6) m(f, n##7) m(f, n##8) m(f, n##9)
#define TENS(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(TENS, f, n)
#define THOUSAND(f) \
	HUNDRED(f, 0) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) \
	HUNDRED(f, 5) HUNDRED(f, 6) HUNDRED(f, 7) HUNDRED(f, 8) HUNDRED(f, 9)

#define DEFINE(n) void step##n(void) { __asm__ volatile(""); }
#define LIST(n) step##n,

THOUSAND(DEFINE)
static void (*const steps[])(void) = { THOUSAND(LIST) };

int main(void)
{
	long cold = 0;
	while (!poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, 1)) {
		for (int i = 0; i < 2000; i++)
			steps[i % 10 * 100 + 50]();
		// The neighbours of the hot ones share their links.
		steps[cold % 10 * 100 + 51]();
		steps[cold % 10 * 100 + 49]();
		cold++;
		if (cold % 50 == 0)
			fputs("round\n", stderr);
	}
	printf("%ld\n", 2 * cold);
}
