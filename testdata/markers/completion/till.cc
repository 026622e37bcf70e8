// A name that a shell must quote, and a marker.
#include <sys/sdt.h>

namespace shop {
struct Till {
	int total = 0;
	void add(int cents, const char *) { total += cents; }
};
} // namespace shop

int main() {
	shop::Till till;
	till.add(0, "nothing");
	STAP_PROBE(shop, emptied);
	return till.total;
}
