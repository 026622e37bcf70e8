// Makes many tasks or signals, and prints how often it has called arrive.
// Orders come in pairs: a word and a number.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long *arrivals;
static pthread_barrier_t everyone;
static volatile int leaving;

__attribute__((noipa)) void arrive(void) { __atomic_add_fetch(arrivals, 1, __ATOMIC_RELAXED); }

static void reap(void)
{
	while (wait(NULL) > 0)
		;
}

static void arrive_in_child(void)
{
	pid_t child = fork();
	if (!child) {
		arrive();
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void *keep_arriving(void *in_children)
{
	while (!leaving) {
		in_children ? arrive_in_child() : arrive();
		usleep(200);
	}
	return NULL;
}

// All are alive at once. If they are busy, threads arrive and fork meanwhile.
static void children(long count, int busy)
{
	int gate[2];
	pthread_t threads[2];
	if (pipe(gate))
		abort();
	for (long i = 0; i < 2 * busy; i++)
		pthread_create(&threads[i], NULL, keep_arriving, (void *)i);
	for (long i = 0; i < count; i++) {
		if (fork())
			continue;
		char end;
		close(gate[1]);
		arrive();
		if (read(gate[0], &end, 1) == 0)
			arrive();
		_exit(0);
	}
	leaving = 1;
	for (long i = 0; i < 2 * busy; i++)
		pthread_join(threads[i], NULL);
	close(gate[1]);
	reap();
}

static void *meet(void *forks)
{
	arrive();
	pthread_barrier_wait(&everyone);
	forks ? arrive_in_child() : arrive();
	return NULL;
}

// All are alive at once, and the one of that number forks.
static void threads(long count, long forker)
{
	pthread_t *ids = calloc(count, sizeof *ids);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_barrier_init(&everyone, NULL, count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&ids[i], &small, meet, (void *)(long)(i == forker)))
			abort();
	for (long i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
}

static void *stay(void *unused)
{
	for (;;)
		pause();
}

// Its main thread is gone long before the others have freed its memory.
static void be_large(long megabytes)
{
	pthread_t thread;
	mmap(NULL, megabytes << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	for (int i = 0; i < 200; i++)
		pthread_create(&thread, NULL, stay, NULL);
	arrive();
}

static void say(const char *word)
{
	puts(word);
	fflush(stdout);
}

static void *load_alone(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	say("alone");
	getchar();
	void (*serve)(void) = (void (*)(void))dlsym(dlopen(getenv("LIBRARY"), RTLD_NOW), "serve");
	for (int i = 0; i < 7; i++)
		serve();
	say("served");
	exit(0);
}

static volatile long received;

static void receive(int signal) { received++; }

static void *await_input(void *unused)
{
	getchar();
	leaving = 1;
	return NULL;
}

// Signals itself until there is input.
static void signal_self(void)
{
	long sent = 0;
	pthread_t thread;
	signal(SIGRTMIN, receive);
	pthread_create(&thread, NULL, await_input, NULL);
	while (!leaving) {
		sent += !raise(SIGRTMIN);
		if (sent == 50)
			say("signalling");
	}
	printf("lost %ld\n", sent - received);
}

int main(int count, char **words)
{
	pthread_t thread;
	arrivals = mmap(NULL, sizeof *arrivals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int i = 1; i + 1 < count; i += 2) {
		const char *order = words[i];
		long number = atol(words[i + 1]);
		if (!strcmp(order, "children") || !strcmp(order, "busy-children")) {
			children(number, order[0] == 'b');
		} else if (!strcmp(order, "forks")) {
			for (long i = 0; i < number; i++)
				arrive_in_child();
		} else if (!strcmp(order, "threads")) {
			threads(number, -1);
		} else if (!strcmp(order, "first-forks") || !strcmp(order, "last-forks")) {
			threads(number, order[0] == 'f' ? 0 : number - 1);
		} else if (!strcmp(order, "untraced")) {
			if (!syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0)) {
				arrive();
				_exit(0);
			}
			reap();
		} else if (!strcmp(order, "leave")) {
			pthread_create(&thread, NULL, load_alone, (void *)pthread_self());
			pthread_exit(NULL);
		} else if (!strcmp(order, "large")) {
			be_large(number);
		} else if (!strcmp(order, "signals")) {
			signal_self();
		} else if (!strcmp(order, "wait")) {
			printf("waiting %ld in %d\n", number, getpid());
			fflush(stdout);
			getchar();
		} else {
			abort();
		}
	}
	printf("arrivals %ld\n", *arrivals);
	return 0;
}
