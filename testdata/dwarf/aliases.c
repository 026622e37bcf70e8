// Calls that reach a function under another name, or by way of a tail call.
#include <sys/wait.h>
#include <unistd.h>

void keep(long value);

int inner(int n)
{
	keep(n);
	return n + 1;
}
int outer(int n) __attribute__((alias("inner")));

// The linker may merge these two, which makes neither an alias.
int first_twin(int n)
{
	keep(n * 3);
	return n - 1;
}

__attribute__((noinline)) int second_twin(int n)
{
	keep(n * 3);
	return n - 1;
}

__attribute__((noinline)) void forgets(long passed, long mode)
{
	keep(passed + mode);
	// A child, whose call no probe saw begin, passes the line first.
	pid_t child = fork();
	wait(NULL);
	keep(0); // AT forgotten
	if (!child)
		_exit(0);
	keep(1);
}

__attribute__((noinline)) void wrapper(long passed) { forgets(passed, 5); }

__attribute__((noinline)) void forks(long passed)
{
	if (passed > 100) {
		keep(2);
		wrapper(passed + 1);
	} else {
		forgets(passed, 6);
	}
}

int main(void)
{
	int (*volatile indirect)(int) = outer;
	keep(inner(1) + inner(2) + indirect(3));
	keep(first_twin(1) + first_twin(2) + second_twin(3));
	forgets(10, 4);
	wrapper(20);
	forks(200);
	return 0;
}
