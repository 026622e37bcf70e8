// gcc 12 marks no statements in the instances of this template.
#include <cstdio>
#include <vector>

namespace sums {
template <class T> __attribute__((noinline)) T doubled(T q) {
	T w = q + q;
	std::printf("%ld\n", (long)w); // AT doubled
	return w;
}
} // namespace sums

__attribute__((noinline)) void show(const std::vector<short> &numbers, const std::vector<bool> &flags)
{
	std::printf("%zu %zu\n", numbers.size(), flags.size());
}

int main(int argc, char **)
{
	sums::doubled(argc);
	sums::doubled(5L + argc);
	show({ 4, -5, 6 }, { true });
	show({}, {});
}
