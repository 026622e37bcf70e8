// Calls tick from every kind of relative that a process can have, and prints
// how often. With "serve" it takes such orders from its input.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
static char *self;
static volatile long sink;

__attribute__((noipa)) void tick(long n) { sink = n; }
__attribute__((noipa)) void rare(void) { sink = 0; }

static void *ticks(void *count)
{
	for (long i = 0; i < (long)count; i++)
		tick(i);
	return NULL;
}

static void in_threads(int threads, void *(*work)(void *), long count)
{
	pthread_t ids[8];
	for (int i = 0; i < threads; i++)
		pthread_create(&ids[i], NULL, work, (void *)count);
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
}

static void *in_child(void *count)
{
	pid_t child = fork();
	if (!child)
		_exit(!!ticks(count));
	waitpid(child, NULL, 0);
	return NULL;
}

static void *become(void *count)
{
	char text[32];
	snprintf(text, sizeof text, "%ld", (long)count);
	execl(self, self, "tick", text, NULL);
	abort();
}

static void in_orphan(long count)
{
	int done[2];
	char end;
	if (pipe(done))
		abort();
	if (!fork()) {
		pid_t parent = getpid();
		if (!fork()) {
			while (getppid() == parent)
				usleep(1000);
			ticks((void *)count);
		}
		_exit(0);
	}
	close(done[1]);
	while (read(done[0], &end, 1) > 0)
		;
	wait(NULL);
}

// Compares the code in memory with that in the file.
static int is_patched(void)
{
	extern char __executable_start;
	char stored[16];
	int file = open(self, O_RDONLY);
	if (pread(file, stored, sizeof stored, (char *)tick - &__executable_start) != sizeof stored)
		abort();
	close(file);
	return memcmp(stored, tick, sizeof stored) != 0;
}

static void *serve(void *);

static void obey(const char *order, const char *argument)
{
	long count = atol(argument);
	pthread_t thread;
	pid_t child;

	if (!strcmp(order, "tick")) {
		ticks((void *)count);
	} else if (!strcmp(order, "threads")) {
		in_threads(4, ticks, count / 4);
	} else if (!strcmp(order, "fork")) {
		in_child((void *)count);
	} else if (!strcmp(order, "forks")) {
		for (long i = 0; i < count; i++)
			in_child((void *)1);
	} else if (!strcmp(order, "thread-fork")) {
		in_threads(4, in_child, count / 4);
	} else if (!strcmp(order, "vfork")) {
		if (!vfork())
			_exit(!!ticks((void *)count));
		wait(NULL);
	} else if (!strcmp(order, "spawn")) {
		posix_spawn(&child, self, NULL, NULL, (char *[]){ self, "tick", (char *)argument, NULL }, environ);
		wait(NULL);
	} else if (!strcmp(order, "exec")) {
		become((void *)count);
	} else if (!strcmp(order, "thread-exec")) {
		in_threads(1, become, count);
	} else if (!strcmp(order, "orphan")) {
		in_orphan(count);
	} else if (!strcmp(order, "dlopen")) {
		for (int round = 0; round < 2; round++) {
			void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
			for (long i = 0; i < count / 2; i++)
				((void (*)(void))dlsym(library, "plugged"))();
			dlclose(library);
		}
	} else if (!strcmp(order, "spin")) {
		for (long i = 0; i < count; i++) {
			for (int pause = 0; pause < 10; pause++) {
				ticks((void *)5000);
				usleep(1000);
			}
			rare();
		}
	} else if (!strcmp(order, "patched")) {
		printf("%s: patched %d\n", argument, is_patched());
	} else if (!strcmp(order, "serve")) {
		serve(NULL);
	} else if (!strcmp(order, "leave")) {
		pthread_create(&thread, NULL, serve, NULL);
		pthread_exit(NULL);
	} else {
		abort();
	}
}

static void *serve(void *unused)
{
	char order[32], argument[512];
	printf("ready %d\n", getpid());
	while (scanf("%31s %511s", order, argument) == 2) {
		obey(order, argument);
		printf("did %s %s\n", order, argument);
	}
	exit(0);
}

int main(int count, char **words)
{
	self = words[0];
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 1; i + 1 < count; i += 2)
		obey(words[i], words[i + 1]);
	return 0;
}
