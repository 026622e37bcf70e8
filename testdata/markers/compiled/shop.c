// Markers whose operands the compiler chooses. Each hit prints its marker's name
// and the values of its arguments.
#include <stdint.h>
#include <stdio.h>
#include <sys/sdt.h>

struct order {
	int8_t change;
	uint16_t units;
	int64_t cents;
	double weight;
};

struct order orders[3] = {{-1, 65000, -5000000000, 0.5}, {2, 7, 1, 1.25}, {-128, 0, INT64_MAX, -8}};
int stock[4] = {4, -3, 2, -1};
__thread int till = 17;

__attribute__((noinline)) void sell(struct order *order, long shelf) {
	STAP_PROBE5(shop, sold, order->change, order->units, order->cents, order->weight, stock[shelf]);
	printf("sold %d %u %ld %g %d\n", order->change, order->units, order->cents, order->weight, stock[shelf]);
}

// Each inlined copy is a site with operands of its own.
static inline __attribute__((always_inline)) void pay(int amount, uint8_t method) {
	STAP_PROBE2(shop, paid, amount, method);
	printf("paid %d %u\n", amount, method);
}

int main(int argc, char **argv) {
	(void)argv;
	orders[0].units += argc;
	till -= argc;
	STAP_PROBE(shop, opened);
	puts("opened");
	for (int i = 0; i < 3; i++)
		sell(&orders[i], i + argc);
	pay(-250, 200);
	pay(argc * 9, argc);
	pay(stock[1], orders[1].change);
	STAP_PROBE3(shop, closed, till, stock[2], orders[2].cents);
	printf("closed %d %d %ld\n", till, stock[2], orders[2].cents);
	return 0;
}
