/* Calls memcmp, which glibc chooses at load time, 500 times with one length. */
#include <string.h>

static char left[1234], right[1234];
static volatile size_t length = sizeof left;

int main(void)
{
	int differences = 0;

	for (int i = 0; i < 500; i++)
		differences += memcmp(left, right, length) != 0;
	return differences;
}
