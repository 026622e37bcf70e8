// Statements that leave no instruction, so that several share one address.
void keep(long value);

__attribute__((noinline)) void steps(long start)
{
	long x = start;
	x += 1; // AT first x
	x += 10; // AT second x
	x += 100; // AT third x
	keep(x); // AT last x
	keep(start);
}

volatile long input = 5;

int main(void)
{
	steps(input);
	return 0;
}
