// Maps a file to read it, privately or shared, and says whether it saw what the
// file holds. With a third argument it looks only when its input ends.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **words)
{
	int file = open(words[1], O_RDONLY);
	size_t size = lseek(file, 0, SEEK_END);
	char *stored = malloc(size);
	char *mapped = mmap(NULL, size, PROT_READ, strcmp(words[2], "shared") ? MAP_PRIVATE : MAP_SHARED, file, 0);
	if (mapped == MAP_FAILED || pread(file, stored, size, 0) != size)
		return 1;
	if (count > 3) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	puts(memcmp(stored, mapped, size) ? "differs" : "same");
	return 0;
}
