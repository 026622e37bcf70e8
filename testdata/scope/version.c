// A program in two versions, of which one is copied over the other.
#include <stdio.h>

enum colour { RED, GREEN };

struct pixel {
	enum colour colour;
	int depth;
};

__attribute__((noipa)) int paint(struct pixel pixel)
{
#ifdef NEWER
	for (int i = 0; i < 100; i++)
		pixel.depth = pixel.depth * 31 % 1009 + i;
#endif
	return pixel.colour + pixel.depth;
}

int main(void)
{
	printf("%d\n", paint((struct pixel){ GREEN, 8 }));
	return 0;
}
