#include <stdio.h>

__attribute__((noinline)) int corner(int rows, int columns, int grid[rows][columns])
{
	int copy[2][columns];
	for (int i = 0; i < 2 * columns; i++)
		copy[i / columns][i % columns] = grid[i / columns][i % columns];
	return copy[1][columns - 1] + rows; // AT copied
}

int main(void)
{
	int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
	_Decimal32 price = 1.5df;
	printf("%d\n", corner(2, 3, grid)); // AT priced
	return price == 0;
}
