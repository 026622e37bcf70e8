// Passes pointers to its own functions and data, and to those of its libraries.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int first(int), second(int);

static volatile int generation = 40;
static __thread volatile int depth = 3;
long table[8];

static int twice(int n)
{
	return 2 * n;
}

__attribute__((noipa)) int apply(int (*callback)(int), void *data, int index)
{
	return callback ? callback(generation++ + depth) : 0;
}

// With an argument, it starts when its input ends.
int main(int argc, char **argv)
{
	if (argc > 1 && write(1, "ready\n", 6) > 0 && read(0, argv[1], 1) < 0)
		return 1;
	apply(twice, table + 2, 0);
	apply(first, table, 1);
	apply(second, 0, 2);
	apply(0, malloc(1), 3);
	if (!fork())
		_exit(apply(twice, table + 2, 0));
	wait(0);
}
