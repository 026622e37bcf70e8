/* Passes known values to functions and markers. It is built without debug info. */
#include <sys/sdt.h>

#define KEEP __attribute__((noipa))

struct item {
	int id;
	char code[4];
	const char *name;
	double price;
};

volatile long sink;
short level = -3;
char banner[16] = "hello";
char tag[8] = "seven!!";
const char *motto = "carry on";
int primes[4] = {2, 3, 5, 7};
__thread int depth = 77;

KEEP long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	volatile long frame[16];
	frame[a % 16] = b;
	return sink = frame[a % 16] + c + d + e + f + g + h + i + j;
}

KEEP void pointers(const struct item *item, const char **words, int *numbers)
{
	sink += item->id + *words[0] + *numbers + depth;
}

KEEP int step(int n, const char *word)
{
	level++;
	STAP_PROBE2(values, begin, n, word);
	sink += n + *word;
	STAP_PROBE1(values, end, n + 1);
	return n * 2;
}

KEEP int forward(int n) { return step(n + 100, "forwarded"); }

int main(void)
{
	static const char *words[] = {"apple", "apricot", "banana", "cherry"};
	struct item item = {7, "ab", "lamp", 2.5};

	many(1, 2, 3, 4, 5, 6, 7, 8, 9, -10);
	pointers(&item, words, primes);
	for (int n = -4; n < 16; n++)
		step(n, words[n & 3]);
	forward(1);
	return 0;
}
