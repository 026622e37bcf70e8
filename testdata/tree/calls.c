// Calls whose nesting is known, for trees and profiles. The argument names one.
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))
// Keeps the call before it from becoming a jump.
#define THEN_RETURN() __asm__ volatile("")

CALLED void leaf(int n)
{
	usleep(n);
	THEN_RETURN();
}

CALLED void middle(int n) { leaf(n + 1); }

CALLED void outer(int n) { middle(n + 1); }

CALLED void after_call(int n)
{
	leaf(n);
	leaf(n + 1);
}

CALLED void sometimes(int n)
{
	if (n)
		leaf(n);
}

CALLED void through(void (*function)(int), int n) { function(n); }

static jmp_buf escape;

CALLED void jumper(int n) { longjmp(escape, n); }

CALLED void nested(int n)
{
	usleep(n);
	outer(n);
	after_call(n);
	THEN_RETURN();
}

CALLED void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		usleep(20000);
	THEN_RETURN();
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "tails")) {
		outer(1);
		after_call(1);
		sometimes(0);
		sometimes(1);
		through(leaf, 1);
	}
	if (!strcmp(argv[1], "jump"))
		for (volatile int n = 1; n <= 3; n++)
			if (!setjmp(escape))
				through(n == 2 ? leaf : jumper, 1);
	if (!strcmp(argv[1], "nested"))
		nested(2000);
	if (!strcmp(argv[1], "recurse"))
		recurse(atoi(argv[2]));
	return 0;
}
