// Calls leaf from a thread, after the main one has exited.
#include <pthread.h>
#include <stdio.h>

static pthread_t first;

__attribute__((noinline)) void leaf(void) { __asm__ volatile(""); }

static void *survive(void *result)
{
	pthread_join(first, NULL);
	leaf();
	return result;
}

int main(void)
{
	pthread_t second;
	first = pthread_self();
	pthread_create(&second, NULL, survive, NULL);
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_exit(NULL);
}
