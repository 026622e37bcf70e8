// Each "AT" comment names a place, and values to compare with a debugger's.
#include "shop.h"

#include <stdio.h>

int orders = 7;
static int hidden = 11;
__thread int per_thread = 13;
static const char *greeting = "hello";
extern long kept;

__attribute__((noinline)) int checkout(struct item *item, int discount)
{
	static int calls;
	int total = 0;
	calls++;
	for (int i = 0; i < item->quantity; i++) {
		keep(total); // AT loop i total discount item->price
		total += item->price;
	}
	touch(item); // AT members item->name item->on_sale item->state item->small item->negative item->wide item->code item->sizes item->sizes[1][2] item->weight item->ratio item->as_int item->next->name item->next->next
	if (discount > 1) {
		long total = discount * 1000L;
		keep(total); // AT nested total discount
		keep(total + 1);
	}
	keep(with_tax(total, discount));
	per_thread += 2;
	hidden += total;
	touch(&greeting);
	keep(calls + hidden); // AT globals calls orders hidden per_thread greeting kept *greeting
	return total - discount;
}

__attribute__((noinline)) long pieces(struct pair pair, int scale)
{
	const int constant = 42;
	long doubled = 2L * scale;
	keep(pair.left); // AT pieces pair pair.right constant doubled scale
	keep(pair.right + scale);
	return pair.right + pair.left * constant + doubled;
}

__attribute__((noinline)) int forgetful(int first, long second)
{
	keep(first + second);
	keep(1); // AT entry_value first second
	return kept;
}

__attribute__((noinline)) long many(int a, char b, short c, long d, const char *e, unsigned f, int on_stack, long last)
{
	keep(a + b + c + d + e[0] + f + on_stack + last);
	return kept;
}

__attribute__((noinline)) void in_memory(int count, struct ledger *ledger)
{
	struct pair pairs[2] = { { 1, count }, { -3, 4 } };
	double average = count / 4.0;
	char label[8] = "till";
	touch(pairs);
	touch(&average);
	touch(label);
	touch(ledger); // AT memory pairs pairs[1].left average label
	keep(count);
}

__attribute__((noinline)) double scaled(double factor, int amount)
{
	keep(amount);
	return factor * amount;
}

int main(void)
{
	struct item pear = { .name = "pear", .price = 30, .quantity = 2, .state = REFUNDED, .code = "P1" };
	struct item apple = {
		"apple", 120, 3, true, OPEN, 5, -7, 0x123456789ab, "APPL", { { 1, 2, 3 }, { -4, 5, -6 } }, 1.5, 0.25f, { 258 }, &pear,
	};
	pear.next = &apple;
	for (int round = 0; round < orders - 4; round++) {
		keep(checkout(round == 1 ? &pear : &apple, round));
		keep(pieces((struct pair){ round - 1, orders * 1000L }, round + orders));
		keep(forgetful(round, 77));
		keep(many(round, 'a' + round, -2 - round, kept, greeting, orders, -round, 1L << (33 + round)));
		in_memory(round + orders, open_ledger());
		keep(with_tax(round, orders));
		keep(scaled(round + 0.5, orders));
	}
	printf("%ld\n", kept);
	return 0;
}
