// The program that the manual's examples call "app".
#include <stdio.h>

struct item {
	const char *name;
	int price, count;
};

static const struct item stock[] = { { "tea", 450, 2 }, { "kettle", 2900, 1 }, { "cup", 325, 4 } };

__attribute__((noipa)) int cost(const struct item *item)
{
	return item->price * item->count;
}

__attribute__((noipa)) int checkout(const struct item *items, int count)
{
	int total = 0;
	for (const struct item *item = items; item < items + count; item++) {
		total += cost(item);
		printf("%s: %d so far\n", item->name, total);
	}
	return total;
}

int main(void)
{
	return checkout(stock, 3) == 0;
}
