#include <pthread.h>

extern int copied;
void bump(int amount);

static void *second(void *unused)
{
	bump(100);
	return unused;
}

int main(void)
{
	pthread_t thread;
	copied = 50;
	bump(1);
	pthread_create(&thread, 0, second, 0);
	return pthread_join(thread, 0);
}
