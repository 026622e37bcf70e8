// Is interrupted wherever it happens to be, which is often in the vdso.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

static volatile int ticks;

static void tick(int number) { ticks += number == SIGPROF; }

int main(void)
{
	signal(SIGPROF, tick);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	while (ticks < 200) {
		struct timespec now;
		char text[32];
		for (int i = 0; i < 5; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
		snprintf(text, sizeof(text), "%ld", now.tv_nsec);
	}
	signal(SIGPROF, SIG_IGN);
	return 0;
}
