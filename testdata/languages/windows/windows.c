// The debug info does not say that this function has another calling convention.
struct span {
	int first, last;
};

__attribute__((ms_abi, noinline)) long weigh(int grams, struct span range, const char *unit)
{
	return grams + range.last - range.first + unit[0];
}

int main(void)
{
	return weigh(250, (struct span){2, 5}, "g") == 0;
}
