// Throws 7 times, rethrows 3 of them, and so catches 10 times.
#include <stdexcept>

int main() {
	int caught = 0;
	for (int i = 0; i < 7; i++) {
		try {
			try {
				throw std::runtime_error("no");
			} catch (const std::exception &) {
				caught++;
				if (i < 3)
					throw;
			}
		} catch (...) {
			caught++;
		}
	}
	return caught != 10;
}
