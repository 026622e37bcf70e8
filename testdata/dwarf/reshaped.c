// Lines whose passes an optimiser changes without a sign in the debug info.
void keep(long value);

int from[1000], to[1000];
volatile int turns = 1000;

__attribute__((noinline)) void vectorized(void)
{
	for (int i = 0; i < 1000; i++)
		to[i] = from[i] + 1; // AT vectorized
}

__attribute__((noinline)) long formula(int n)
{
	long sum = 0;
	for (int i = 0; i < n; i++)
		sum += 3; // AT formula
	return sum;
}

__attribute__((noinline)) void merged(int kind)
{
	switch (kind) {
	case 0:
		keep(7); // AT merged
		break;
	case 1:
		keep(8);
		break;
	case 2:
		keep(7);
		break;
	}
	keep(0);
}

int main(void)
{
	vectorized();
	keep(formula(turns));
	for (int i = 0; i < turns; i++)
		merged(i % 4);
	return 0;
}
