// Functions that fill their callers' memory, as read does.
#include <string.h>

static const char reply[] = "ab\0cd\xff\n";
int fills;

__attribute__((noipa)) int fill(int fails, char *buffer, long *left)
{
	fills++;
	if (fails)
		return -1;
	memcpy(buffer, reply, 7);
	*left -= 7;
	return 7;
}

// The last two arguments are on the stack, where this overwrites them.
__attribute__((noipa)) long far(long a, long b, long c, long d, long e, long f, long g, long h, long i, int *volatile out)
{
	*out = 42;
	out = 0;
	return i;
}

__attribute__((noipa)) void take(const void *data, long length)
{
	asm volatile("");
}

int main(void)
{
	static char large[1000];
	for (int i = 0; i < 5; i++) {
		// Each call has a buffer at another address.
		char *buffer = strcpy(large + 16 * i, "stale");
		long left = 100;
		fill(i == 4, buffer, &left);
	}
	int out = 0;
	far(1, 2, 3, 4, 5, 6, 7, 8, 9, &out);
	take((short[]){ 1, -2, 3 }, 3);
	take(large, 1L << 62);
	take(0, 4);
	take(0, 0);
}
