// With -ffunction-sections and --gc-sections, a linker may drop unused() and
// keep its notes.
#include <stdio.h>
#include <sys/sdt.h>

void unused(int n) {
	puts("never");
	STAP_PROBE1(collected, kept, n);
	STAP_PROBE1(collected, dropped, n);
}

int main(void) {
	for (int i = 0; i < 3; i++)
		STAP_PROBE1(collected, kept, i);
	return 0;
}
