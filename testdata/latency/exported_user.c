#include <dlfcn.h>

int main(int argc, char **argv)
{
	int (*calls_both)(void) = dlsym(dlopen(argv[1], RTLD_LAZY), "calls_both");
	for (int i = 0; i < 5; i++)
		calls_both();
}
