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

int main(void)
{
	apply(twice, table + 2, 0);
	apply(first, table, 1);
	apply(second, 0, 2);
	apply(0, malloc(1), 3);
	if (!fork())
		_exit(apply(twice, table + 2, 0));
	wait(0);
}
