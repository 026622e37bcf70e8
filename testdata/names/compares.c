/* Calls two functions that glibc chooses at load time: memcmp 500 times, strspn 300. */
#include <string.h>

static char left[1234], right[1234];
static const char *volatile set = "abcdefghijklmnopqrstuvwxyz0123456789";
static volatile size_t length = sizeof left;

int main(void)
{
	int differences = 0;

	for (int i = 0; i < 500; i++)
		differences += memcmp(left, right, length) != 0;
	/* With so long a set, the vector version falls back on the plain one. */
	for (int i = 0; i < 300; i++)
		differences += strspn("-", set);
	return differences;
}
