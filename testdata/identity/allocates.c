// Allocates one block for each byte of its input.
#include <stdlib.h>
#include <unistd.h>

void *volatile block;

int main(void)
{
	if (write(STDOUT_FILENO, "ready\n", 6) < 0)
		return 1;
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		block = malloc(4321);
	return 0;
}
