// Moves its code to anonymous memory, as programs do to get huge pages. Then it
// calls tick once for each byte of its input.
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern char _init[], etext[];

__attribute__((noipa)) void tick(void) {}

int main(void)
{
	char *start = _init - (unsigned long)_init % getpagesize();
	// Constants may share the last page.
	size_t size = (etext - start + getpagesize() - 1) / getpagesize() * getpagesize();
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, start, size);
	__builtin___clear_cache(copy, copy + size);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start || write(1, "ready\n", 6) < 0)
		return 1;
	for (char byte; read(0, &byte, 1) > 0;)
		tick();
	return 0;
}
