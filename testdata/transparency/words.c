// Input for the compiler and the linkers. It includes nothing, to keep them quick.
int printf(const char *format, ...);
int strcmp(const char *a, const char *b);

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		int same = 0;
		for (int j = 1; j < argc; j++)
			same += strcmp(argv[i], argv[j]) == 0;
		printf("%s %d\n", argv[i], same);
	}
	return 0;
}
