// Variables that an optimiser keeps only as formulas, constants or pieces.
void keep(long value);

struct split {
	short low;
	char flag;
	int high;
};

static inline void through(const int *pointer, const struct split *whole)
{
	keep(*pointer + whole->high); // AT implicit *pointer whole->high whole->low
}

__attribute__((noinline)) void formulas(int a, unsigned b, long c, unsigned long d)
{
	int quotient = a / 7, remainder = a % 7, negated = -a, inverted = ~a, shifted = a >> 2;
	unsigned ratio = b / 5, rest = b % 5, right = b >> 3, left = b << 9;
	long larger = c > a ? c : a, magnitude = c < 0 ? -c : c, mixed = (c & 0xff0) | (a ^ 3);
	unsigned long wide = d / 3, smaller = d < 100 ? d : 100;
	_Bool less = a < c, above = b > 9u, same = a == 3;
	signed char narrow = a;
	const double half = 0.5;
	const char word[4] = "abc";
	struct split split = { a, 1, b };
	int pair[2] = { a + 1, 9 };
	keep(a); // AT signed quotient remainder negated inverted shifted larger magnitude mixed narrow
	keep(b); // AT unsigned ratio rest right left wide smaller less above same
	keep(c); // AT constants half word[1] split pair
	through(&a, &split);
	keep(a + b + c + d);
}

volatile long inputs[] = { 3, -1000, 2147483647, -2147483648, 0 };

int main(void)
{
	for (int i = 0; i < 5; i++)
		formulas(inputs[i], inputs[(i + 1) % 5], inputs[(i + 2) % 5] * 5, inputs[(i + 3) % 5]);
	return 0;
}
