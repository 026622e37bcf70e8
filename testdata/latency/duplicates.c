#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	for (int i = 0; i < 5; i++)
		free(strdup(argv[argc - 1]));
}
