// Frames of several shapes, and one landing pad.
#include <alloca.h>
#include <cstdio>

[[gnu::noinline]] void fail(int n) {
	if (n > 1)
		throw n;
}

[[gnu::noinline]] int sized(int n) {
	alignas(64) char aligned[64];
	char *bytes = static_cast<char *>(alloca(n));
	return std::snprintf(bytes, n, "%p", aligned);
}

extern "C" [[gnu::noinline]] int guarded(int n) {
	try {
		fail(n);
	} catch (int caught) {
		return sized(caught);
	}
	return 0;
}

int main(int argc, char **) { return guarded(argc); }
