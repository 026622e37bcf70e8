#include <stdbool.h>
#include <stdint.h>

enum state { EMPTY, OPEN = 5, REFUNDED = -3 };

struct item {
	const char *name;
	int price;
	unsigned char quantity;
	bool on_sale;
	enum state state;
	unsigned small : 3;
	int negative : 5;
	uint64_t wide : 41;
	char code[6];
	short sizes[2][3];
	double weight;
	float ratio;
	union {
		int as_int;
		unsigned char as_bytes[4];
	};
	struct item *next;
};

struct pair {
	int left;
	long right;
};

struct ledger;

void keep(long value);
void touch(void *pointer);
struct ledger *open_ledger(void);

static inline int with_tax(int amount, int percent)
{
	keep(amount + percent); // AT header amount percent
	return amount + amount * percent / 100;
}
