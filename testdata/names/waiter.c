/* Calls tick for each byte of its input. With an argument, its main thread exits first. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

volatile int sink;

__attribute__((noipa)) void tick(void) { sink++; }

static void *serve(void *unused)
{
	char byte;

	(void)unused;
	if (write(1, "ready\n", 6) != 6)
		exit(1);
	while (read(0, &byte, 1) == 1)
		tick();
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argv;
	if (argc == 1)
		serve(NULL);
	pthread_create(&thread, NULL, serve, NULL);
	pthread_exit(NULL);
}
