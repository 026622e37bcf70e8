// Passes pages of a file that it never touches, while another thread keeps the
// process's mappings locked as much as it can.
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noipa)) void look(const char *text)
{
	__asm__ volatile("");
}

static void *remap(void *unused)
{
	for (;;)
		munmap(mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 1 << 16);
}

int main(void)
{
	pthread_t thread;
	int file = memfd_create("untouched", 0);
	if (write(file, "here", 5) != 5)
		return 2;
	pthread_create(&thread, NULL, remap, NULL);
	for (int i = 0; i < 2000; i++) {
		char *page = mmap(NULL, 5, PROT_READ, MAP_PRIVATE, file, 0);
		look(page);
		munmap(page, 5);
	}
}
