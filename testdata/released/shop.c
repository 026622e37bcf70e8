// Gives every field of the JSON and CSV outputs something to hold. The outputs
// beside this file were recorded from it, so its lines and calls must stay.
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

struct item {
	const char *name;
	int price;
};

static const struct item stock[] = { { "tea", 450 }, { "tea", 450 }, { "kettle", 2900 }, { NULL, 1 } };

static inline __attribute__((always_inline)) void wrap(int price)
{
	DTRACE_PROBE1(shop, sold, price);
}

__attribute__((noipa)) int sell(const char *name, const struct item *item)
{
	usleep(2000);
	wrap(item->price);
	return item->price;
}

__attribute__((noipa, noreturn)) void leave(int status)
{
	exit(status);
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 4; i++)
		sell(stock[i].name, &stock[i]);
	leave(argc > 1 ? atoi(argv[1]) : 0);
}

// No kernel can probe a breakpoint.
#ifdef __x86_64__
#define BREAKPOINT "int3"
#else
#define BREAKPOINT "brk #0"
#endif
__asm__(".text; .type trap, %function; trap: " BREAKPOINT "; .size trap, . - trap");
