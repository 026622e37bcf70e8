/* Functions that gcc -O3 clones and splits. Each counts its own calls. */
#include <stdio.h>
#include <stdlib.h>

struct pair {
	long first, second;
};

static int scaled_calls, first_calls, checked_calls, split_calls;
volatile long sink;

static __attribute__((noinline)) void scaled(long n, int factor)
{
	scaled_calls++;
	for (int i = 0; i < factor; i++)
		sink += n * factor;
}
void (*volatile scaled_pointer)(long, int) = scaled;

static __attribute__((noinline)) void first(const struct pair *pair)
{
	sink += pair->first;
	first_calls++;
}

__attribute__((cold, noipa)) void complain(long n) { sink -= n; }

__attribute__((noipa)) long checked(long n)
{
	checked_calls++;
	if (n % 4 == 0) {
		complain(n);
		complain(n + 1);
	}
	return sink + n;
}

void split(long n)
{
	if (n & 3)
		return;
#define WORK sink += getenv("A") != NULL, sink += getenv("B") != NULL, sink += getenv("C") != NULL
	WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK;
}
void (*volatile split_pointer)(long) = split;

/* Never called: it gives gcc a reason to split. */
void split_twice(long n)
{
	split(n);
	split(n + sink);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (long i = 0; i < 20 * argc; i++) {
		struct pair pair = {i, sink};
		scaled(i, 3);
		scaled(i, 5);
		scaled_pointer(i, 2);
		first(&pair);
		checked(i);
		split_pointer(i);
		split_calls++;
	}
	printf("scaled %d\nfirst %d\nchecked %d\nsplit %d\n", scaled_calls, first_calls, checked_calls, split_calls);
	return 0;
}
