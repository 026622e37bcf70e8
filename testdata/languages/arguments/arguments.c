// Parameters of each width and kind, in registers and beyond them. Nothing runs.
struct two {
	long a, b;
};
struct small {
	short a, b;
	int c;
};

int widths(char a, short b, int c, long d, unsigned char e, void *f)
{
	return a + b + c + d + e + !f;
}

long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, int j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

long records(int a, struct two b, struct small c, long d)
{
	return a + b.b + c.c + d;
}

int between_floats(double a, int b, float c, long d)
{
	return a + b + c + d;
}

int large_frame(int a, long b)
{
	char room[3000];
	room[a] = b;
	return widths(room[1], 0, 0, 0, 0, room);
}

int main(void) {}
