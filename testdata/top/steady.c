// Calls a quick function often and a slow one seldom, for so many rounds or for ever.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) void work_often(int kind) { sink += kind; }

__attribute__((noinline)) void work_slowly(void) { sink += usleep(5000); }

__attribute__((noinline)) static void serve(void)
{
	for (int i = 0; i < 9; i++)
		work_often(i % 3 == 0);
	work_slowly();
}

int main(int argc, char **argv)
{
	fputs("steady is running\n", stderr);
	for (long round = 0; argc == 1 || round < atol(argv[1]); round++)
		serve();
	return 0;
}
