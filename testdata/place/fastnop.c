// A marker followed by the 10-byte nop that new kernels turn into a call. Its
// function keeps its locals in the red zone, and the program forks once the nop
// is patched.
#include <stdio.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#undef _SDT_NOP
#define _SDT_NOP nop; .quad 0x841f0f2e66; .short 0

__attribute__((noipa, aligned(64))) long leaf(long n)
{
	volatile long below[12];
	for (int i = 0; i < 12; i++)
		below[i] = n + i;
	STAP_PROBE2(fast, passed, n, below[11]);
	long sum = 0;
	for (int i = 0; i < 12; i++)
		sum += below[i];
	return sum;
}

int main(void)
{
	long sum = 0;
	for (long n = 0; n < 50; n++)
		sum += leaf(n);
	int child = fork(), status = 0;
	for (long n = 50; n < 100; n++)
		sum += leaf(n);
	if (child)
		wait(&status);
	printf("%ld %d\n", sum, status);
}
