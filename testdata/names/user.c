/* Calls both versions of the library's function. */
#include <stdio.h>

extern int shared_level;
void greet(void);
void greet_first(void);
__asm__(".symver greet_first, greet@NAMES_1");

int main(void)
{
	shared_level = 42;
	for (int i = 0; i < 3; i++)
		greet();
	for (int i = 0; i < 4; i++)
		greet_first();
	puts("greet 7\ngreet@NAMES_1 4\ngreet@NAMES_2 3");
	return 0;
}
