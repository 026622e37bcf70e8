// Passes known values to functions, for tests of groups, conditions and streams.
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noipa)) long item(long n, const char *text, const double *real, const float *single)
{
	sink = n;
	return n * 2;
}

__attribute__((noipa)) void begin(long n) { sink = n; }
__attribute__((noipa)) void end(long n) { sink = n; }

__attribute__((noipa)) void nap(long microseconds)
{
	usleep(microseconds);
	sink = 0;
}

__attribute__((noipa)) void naps(void)
{
	nap(1);
	nap(30000);
	sink = 0;
}

__attribute__((noipa)) void nest(long depth)
{
	begin(depth);
	if (depth)
		nest(depth - 1);
	end(depth);
	sink = 0;
}

// Each text spells its own number, so a torn sample shows.
static void *spell(void *first)
{
	char text[200];
	for (long n = (long)first; n < (long)first + 10000; n++) {
		memset(text, 'a' + n % 26, n % 150);
		sprintf(text + n % 150, "%ld", n);
		item(n, text, NULL, NULL);
	}
	return NULL;
}

static void pinned(void)
{
	cpu_set_t one;
	pthread_t threads[8];
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	for (long i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, spell, (void *)(i * 10000));
	for (int i = 0; i < 8; i++)
		pthread_join(threads[i], NULL);
}

static void texts(void)
{
	static char exact[257], longer[20000];
	long page = sysconf(_SC_PAGESIZE);
	memset(exact, 'e', 256);
	memset(longer, 'l', sizeof longer - 1);
	// The file has a text across a page boundary, and this process never reads it.
	int file = memfd_create("text", 0);
	if (pwrite(file, "untouched", 10, page - 4) != 10)
		abort();
	char *untouched = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE, file, 0);
	char *edge = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(edge + page, page);
	strcpy(edge + page - 5, "edge");
	const char *all[] = { "", exact, longer, untouched + page - 4, edge + page - 5, edge + page, NULL, "=\033[2J\"\\,\n\xff\xc2\x9b\xc3\xa9" };
	for (unsigned i = 0; i < sizeof all / sizeof *all; i++)
		item(i, all[i], NULL, NULL);
}

int main(int count, char **words)
{
	static const char *const names[] = { "apple", "pear", "a rather long pineapple", NULL };
	const char *mode = words[1];
	if (!strcmp(mode, "items")) {
		for (long i = 0; i < atol(words[2]); i++) {
			double real = i % 10 == 9 ? NAN : (i - 10) / 4.0;
			float single = real;
			item(i - 10, names[i % 4], &real, &single);
		}
	} else if (!strcmp(mode, "pinned")) {
		pinned();
	} else if (!strcmp(mode, "texts")) {
		texts();
	} else if (!strcmp(mode, "naps")) {
		naps();
		naps();
	} else if (!strcmp(mode, "spans")) {
		end(100);
		begin(101);
		begin(102);
		end(102);
		nest(3);
	}
	fprintf(stderr, "finished\n");
	return 0;
}
