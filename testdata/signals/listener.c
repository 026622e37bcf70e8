// Prints each signal that it gets, with its value, until its input ends. A line
// of input is the number of a signal to send to its parent.
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	// The C library would keep some signals for itself.
	unsigned long all = -1;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
	struct pollfd sources[] = {
		{ syscall(SYS_signalfd4, -1, &all, sizeof all, 0), POLLIN },
		{ STDIN_FILENO, POLLIN },
	};
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (poll(sources, 2, -1) > 0) {
		struct signalfd_siginfo info;
		char line[8] = "";
		if (sources[0].revents && read(sources[0].fd, &info, sizeof info) > 0)
			printf("got %d value %d\n", info.ssi_signo, info.ssi_int);
		else if (read(STDIN_FILENO, line, sizeof line - 1) > 0)
			kill(getppid(), atoi(line));
		else
			break;
	}
	return 7;
}
