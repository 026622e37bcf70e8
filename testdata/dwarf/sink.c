#include "shop.h"

struct ledger {
	int entries;
};

long kept;
static int unseen = 99;

// The barriers keep link-time optimisation from seeing through these.
__attribute__((noinline)) void keep(long value)
{
	__asm__ volatile("" : "+r"(value) : : "memory");
	kept = (kept + value) % 1000003;
}

__attribute__((noinline)) void touch(void *pointer)
{
	__asm__ volatile("" : : "r"(pointer), "r"(&unseen) : "memory");
}

struct ledger *open_ledger(void)
{
	static struct ledger ledger;
	ledger.entries++;
	return &ledger;
}
