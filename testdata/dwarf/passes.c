// Lines and inlined functions that optimisers duplicate, split and reorder.
// The program counts the passes itself, and prints "NAME COUNT" for each.
#include <stdio.h>

enum { unrolled, loop_header, macro, after_branch, in_switch, cold, tail, head, inlined, cloned, retry, late_return, points };
static volatile int counts[points];
volatile int sink;

#define THREE_STATEMENTS(n) do { counts[n]++; sink += 2; if (sink & 4) sink++; } while (0)

static inline int triple(int x)
{
	counts[inlined]++; // AT inlined
	return 3 * x;
}

__attribute__((noinline, cold)) static void complain(int x)
{
	sink -= x;
}

__attribute__((noinline)) static void specialised(int x, int mode)
{
	counts[cloned]++; // AT cloned
	for (int i = 0; i < mode; i++)
		sink += x;
}

// gcc inlines the test and splits the rest off as guarded.part.0.
static void guarded(int x)
{
	counts[head]++; // AT head
	if (__builtin_expect(x % 8 != 0, 1))
		return;
	counts[tail]++; // AT tail
	for (int i = 0; i < x; i++)
		fprintf(stderr, "%.0s%.0s%.0s", "", "", "");
	fprintf(stderr, "%.0s%.0d", "", 0);
	fprintf(stderr, "%.0s%.0d%.0d", "", 0, 0);
	fprintf(stderr, "%.0s%.0d%.0s", "", 0, "");
	fprintf(stderr, "%.0d%.0d%.0s", 0, 0, "");
}

__attribute__((noinline)) void work(int n)
{
	counts[loop_header]++;
	for (int i = 0; i < n; i++) { // AT loop_header
		THREE_STATEMENTS(macro); // AT macro
		sink += triple(i);
	}
	if (n & 1)
		sink += triple(n);
	counts[after_branch]++; // AT after_branch
	if (n & 1)
		sink ^= 5;
	switch (n % 6) {
	case 0: sink += 7; break;
	case 1: sink *= 3; break;
	case 2: sink -= 9; break;
	case 3:
		THREE_STATEMENTS(in_switch); // AT in_switch
		break;
	case 4: sink |= 1; break;
	}
	if (n == 13) {
		counts[cold]++; // AT cold
		complain(n);
	}
	guarded(n);
	guarded(n + 3);
	specialised(n, 1);
	specialised(n, 3);
}

// The body is the first thing after the prologue, and is jumped back to.
__attribute__((noinline)) void repeat(double weight, int n)
{
	do {
		counts[retry]++; // AT retry
	} while (--n > weight);
}

__attribute__((noinline)) void straight(void)
{
	for (int i = 0; i < 3; i++) {
		counts[unrolled]++; // AT unrolled
		sink += triple(i);
	}
}

// The last return has no code of its own before the epilogue that all share.
__attribute__((noinline)) int early(int n)
{
	int result = sink;
	if (n % 3 == 0)
		return result;
	complain(n);
	counts[late_return]++;
	return result; // AT late_return
}

void (*volatile indirect)(int) = guarded;

int main(void)
{
	for (int n = 0; n < 20; n++) {
		work(n);
		straight();
		repeat(0.5, n);
		indirect(n);
		sink = early(n);
	}
#define SHOW(name) printf(#name " %d\n", counts[name])
	SHOW(unrolled), SHOW(loop_header), SHOW(macro), SHOW(after_branch), SHOW(in_switch), SHOW(cold);
	SHOW(tail), SHOW(head), SHOW(inlined), SHOW(cloned), SHOW(retry), SHOW(late_return);
	return 0;
}
