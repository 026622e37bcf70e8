// Prints what it inherited. With "signals" it reports each signal that it gets
// until its input ends.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void report(int number)
{
	char line[] = { 'g', 'o', 't', ' ', '0' + number / 10, '0' + number % 10, '\n' };
	if (write(1, line, sizeof line) < 0)
		_exit(1);
}

int main(int count, char **words, char **environment)
{
	if (count == 2 && !strcmp(words[1], "signals")) {
		int caught[] = { SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGTERM };
		for (unsigned i = 0; i < sizeof caught / sizeof *caught; i++)
			signal(caught[i], report);
		printf("ready %d\n", getpid());
		fflush(stdout);
		for (char c; read(0, &c, 1) > 0;)
			report(0);
		return 7;
	}

	for (int i = 0; i < count; i++)
		printf("argument [%s]\n", words[i]);
	for (; *environment; environment++)
		if (strncmp(*environment, "_=", 2))
			printf("variable %s\n", *environment);
	sigset_t blocked;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			printf("ignored %d\n", number);
		if (sigismember(&blocked, number))
			printf("blocked %d\n", number);
	}
	for (int descriptor = 0; descriptor < 64; descriptor++)
		if (fcntl(descriptor, F_GETFD) >= 0)
			printf("descriptor %d, flags %x\n", descriptor, fcntl(descriptor, F_GETFL));
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	printf("files %ld of %ld, umask %o, uid %d\n", files.rlim_cur, files.rlim_max, umask(0), geteuid());
	return 0;
}
