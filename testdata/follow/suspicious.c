// Looks for a debugger, in the way that it was compiled for, and calls check
// three times in each of its processes.
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int checks;

__attribute__((noipa)) void check(void) { checks++; }

static void check_thrice(void)
{
	for (int i = 0; i < 3; i++)
		check();
}

#if defined(TRACEME)
static int debugger(void) { return ptrace(PTRACE_TRACEME, 0, 0, 0) != 0; }
#elif defined(ATTACHES)
static int debugger(void)
{
	int status;
	if (!fork()) {
		check_thrice();
		_exit(ptrace(PTRACE_SEIZE, getppid(), 0, 0) != 0);
	}
	wait(&status);
	return status != 0;
}
#else
int debugger(void);
#endif

int main(void)
{
	check_thrice();
#ifdef FORKS
	if (!fork()) {
		check_thrice();
		_exit(0);
	}
	wait(NULL);
#endif
	printf("debugger %d\n", debugger());
	return 0;
}
