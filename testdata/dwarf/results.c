#include <stdbool.h>

struct small { short a; char b; int c; };
struct mixed { double weight; long count; };
struct large { long values[4]; };
enum colour { RED, GREEN };

#define CALLED __attribute__((noinline))

CALLED int negative(int n) { return -n; }
CALLED unsigned char byte(int n) { return 200 + n; }
CALLED bool truth(int n) { return n > 0; }
CALLED enum colour colour(int n) { return n > 0 ? GREEN : RED; }
CALLED const char *text(int n) { return &"text"[n]; }
CALLED double real(int n) { return n / 2.0; }
CALLED struct small small(int n) { return (struct small){ -n, 7, 1000 }; }
CALLED struct mixed mixed(struct mixed in, int n) { return (struct mixed){ in.weight, in.count + n }; }
CALLED struct large large(struct large in, int n) { in.values[3] += n; return in; }

volatile long sink;

CALLED void nothing(int n) { sink = n; }

CALLED void varying(int n)
{
	int squares[n];
	for (int i = 0; i < n; i++)
		squares[i] = i * i;
	sink = squares[n - 1]; // AT varying
}

int main(int argc, char **argv)
{
	sink = negative(argc) + byte(argc) + truth(argc) + colour(argc) + *text(argc) + real(argc) + small(argc).a;
	sink = mixed((struct mixed){ 1.5, 40 }, argc).count + large((struct large){ { 1, 2, 3, 4 } }, argc).values[3];
	nothing(argc);
	varying(argc + 3);
	return 0;
}
