// Reads files as git and llvm-strip do, through private mappings, and compares
// that with what read gives. With -DLOADS it can load them as code too.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *compare(void *path)
{
	int file = open(path, O_RDONLY);
	size_t size = lseek(file, 0, SEEK_END);
	char *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0), *stored = malloc(size);
	if (mapped == MAP_FAILED || pread(file, stored, size, 0) != (ssize_t)size)
		abort();
	puts(memcmp(mapped, stored, size) ? "damaged" : "intact");
	munmap(mapped, size);
	return NULL;
}

#ifdef LOADS
static void *load(void *path)
{
	void (*serve)(void) = (void (*)(void))dlsym(dlopen(path, RTLD_NOW), "serve");
	for (int i = 0; i < 7; i++)
		serve();
	return NULL;
}
#endif

static void in_thread(void *(*work)(void *), char *path)
{
	pthread_t thread;
	pthread_create(&thread, NULL, work, path);
	pthread_join(thread, NULL);
}

int main(int count, char **words)
{
	for (int i = 1; i + 1 < count; i += 2) {
		// "-" stands for a file that the command line does not name.
		char *order = words[i], *path = strcmp(words[i + 1], "-") ? words[i + 1] : getenv("UNNAMED");
		if (!strcmp(order, "read"))
			compare(path);
		else if (!strcmp(order, "thread-read"))
			in_thread(compare, path);
#ifdef LOADS
		else if (!strcmp(order, "load"))
			load(path);
		else if (!strcmp(order, "thread-load"))
			in_thread(load, path);
#endif
		else if (!strcmp(order, "map-code"))
			mmap(NULL, 1 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY), 0);
		else
			abort();
	}
	return 0;
}
