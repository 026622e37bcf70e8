// Built twice, with another NAME and another FRAME at the same addresses.
int leaf(void);

int NAME(void)
{
	volatile char frame[FRAME];
	frame[0] = leaf();
	return frame[0];
}

int (*entry)(void) = NAME;
