// Fires a marker only while its semaphore is up. It does one round at once and
// one for each line of input, and prints the semaphore after each.
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

#ifndef SECTION
#define SECTION ".probes"
#endif

// With PADDING, the semaphore lies pages into the writable segment.
#ifdef PADDING
char padding[PADDING] = {1};
#endif

volatile unsigned short guarded_round_semaphore __attribute__((section(SECTION)));

int main(void) {
	int round = 0;
	char line[16];
	do {
		if (guarded_round_semaphore)
			STAP_PROBE1(guarded, round, round);
		printf("round %d semaphore %d\n", round++, guarded_round_semaphore);
		fflush(stdout);
	} while (fgets(line, sizeof line, stdin));
	return 0;
}
