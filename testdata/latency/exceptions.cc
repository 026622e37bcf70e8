// Exceptions through timed functions. The output is as that of hazards.c.
#include <cstdio>
#include <stdexcept>

static volatile int cleanups;

struct Guard {
	~Guard() { cleanups = cleanups + 1; }
};

__attribute__((noinline)) int thrower(int i)
{
	if (i % 4 == 0)
		throw std::runtime_error("multiple of four");
	return i;
}

__attribute__((noinline)) int unwound(int i)
{
	Guard guard;
	return thrower(i) + 1;
}

__attribute__((noinline)) int rethrower(int i)
{
	try {
		return unwound(i);
	} catch (...) {
		if (i % 8 == 0)
			throw;
		return -1;
	}
}

__attribute__((noinline)) int catcher(int i)
{
	try {
		return rethrower(i);
	} catch (const std::exception &error) {
		return error.what()[0];
	}
}

int main()
{
	int sum = 0;
	for (volatile int i = 0; i < 40; i = i + 1)
		sum += catcher(i);
	std::puts("thrower 30 10\nunwound 30 10\nrethrower 35 5\ncatcher 40 0");
	return (sum + cleanups) % 100;
}
