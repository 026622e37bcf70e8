#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static void *plugin;

static void *work(void *n)
{
	((void (*)(void))dlsym(plugin, "untouched"))();
	((void (*)(int))dlsym(plugin, "record"))((int)(long)n);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc != 2 || !(plugin = dlopen(argv[1], RTLD_NOW)))
		return 1;
	work((void *)7);
	return pthread_create(&thread, NULL, work, (void *)8) || pthread_join(thread, NULL);
}
