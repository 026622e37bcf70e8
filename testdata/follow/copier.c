// Runs copies of its own code, and prints a sum that depends on them.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern char __executable_start[];
typedef long step(long);

// They refer to nothing, so they run anywhere, and have pages to themselves.
#define MOVABLE __attribute__((noipa, section("movable")))
extern char __start_movable[];
MOVABLE __attribute__((aligned(65536))) long triple(long n) { return n * 3 + 0x12345671; }
MOVABLE long scramble(long n) { return (n ^ 0x7654321) % 1000003; }
MOVABLE __attribute__((aligned(65536))) void end_of_movable(void) {}

__attribute__((noipa)) long stays(long n) { return n + 1; }

static char *copy_of_code(int from_file)
{
	size_t size = getpagesize();
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!from_file)
		memcpy(copy, __start_movable, size);
	else if (pread(open("/proc/self/exe", O_RDONLY), copy, size, __start_movable - __executable_start) <= 0)
		abort();
	__builtin___clear_cache(copy, copy + size);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	return copy;
}

static void trapped(int signal)
{
	_exit(write(1, "own trap\n", 9) != 9);
}

static void trap_in_made_code(void)
{
#ifdef __x86_64__
	static const unsigned char code[] = { 0x90, 0xcc, 0xc3 };
#else
	static const unsigned code[] = { 0xd42000a0, 0xd65f03c0 };
#endif
	char *made = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(made, code, sizeof code);
	__builtin___clear_cache(made, made + sizeof code);
	signal(SIGTRAP, trapped);
	((void (*)(void))made)();
}

int main(int count, char **words)
{
	step *first = triple, *second = scramble;
	if (!strcmp(words[1], "trap")) {
		trap_in_made_code();
		return 1;
	}
	char *copy = copy_of_code(!strcmp(words[1], "reread"));
	if (!strcmp(words[1], "beside")) {
		first = (step *)(copy + ((char *)triple - __start_movable));
		second = (step *)(copy + ((char *)scramble - __start_movable));
	} else {
		mremap(copy, getpagesize(), getpagesize(), MREMAP_MAYMOVE | MREMAP_FIXED, __start_movable);
	}
	if (count > 2) {
		puts("moved");
		fflush(stdout);
		getchar();
	}
	long sum = 0;
	for (int i = 0; i < 20; i++)
		sum = stays(second(first(sum)));
	printf("sum %ld\n", sum);
	return 0;
}
