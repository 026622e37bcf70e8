// Prints what the compiler makes of each conversion, for a probe to get the same.
#include <cstdio>
#include <optional>
#include <vector>

struct First { long first = 1; };
struct Second { long second = 2; };
struct Shared { long shared = 3; };
struct Both : First, Second, virtual Shared {
	long own = 4;
	unsigned narrow : 5 = 17, full : 32 = 17;
	std::vector<short> numbers{0x0102, 0x0304};
	std::optional<int> zero = 0;
};
typedef Second *Handle;

#define SHOW(e) printf("%s\t%lld\n", #e, (long long)(e))

extern "C" __attribute__((noinline)) void observe(Both *both, Second *base, Shared *common, Both *none, Handle handle)
{
	SHOW(((Second *)both)->second);
	SHOW(((Shared *)both)->shared);
	SHOW(((Handle)both)->second);
	SHOW(((Both *)base)->own);
	SHOW((long)(Second *)none);
	SHOW((long)(Second *)(void *)both - (long)both);
	SHOW(both->narrow - 20);
	SHOW(both->full - 20);
}

int main()
{
	Both both;
	observe(&both, &both, &both, nullptr, &both);
}
