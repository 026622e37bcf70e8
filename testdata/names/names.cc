// Prints each way to name its functions, with the number of calls that it covers.
#include <cstdio>
#include <string>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

volatile long sink;

extern "C" KEEP void add(void) { sink = sink + 1; }
KEEP void add(long n) { sink = sink + n; }

namespace shop {
KEEP void add(int n) { sink = sink + n + 1; }
KEEP void add(const char *text, int n) { sink = sink + *text + n; }
KEEP void address(const std::string &text) { sink = sink + text.size(); }
KEEP std::string label() { return std::string(sink % 3, 'x'); }

template <typename T> KEEP T twice(T n) { return sink = sink + n * 2; }

struct Cart {
	KEEP Cart() { sink = sink + 5; }
	KEEP virtual ~Cart() { sink = sink + 6; }
	KEEP long total() const { return sink + 7; }
	KEEP bool operator<(const Cart &) const { return sink < 8; }
	KEEP Cart &operator+=(int n) { return sink = sink + n + 9, *this; }
	KEEP void operator()(int n) { sink = sink + n + 10; }
};
} // namespace shop

namespace {
KEEP void hidden() { sink = sink + 11; }
} // namespace

#define REPEAT(times, call)               \
	for (int i = 0; i < (times); i++) \
	call

int main()
{
	REPEAT(1, add());
	REPEAT(2, add(long(i)));
	REPEAT(3, shop::add(i));
	REPEAT(4, shop::add("a", i));
	REPEAT(5, shop::address("street"));
	REPEAT(6, shop::label());
	REPEAT(7, sink = shop::twice(i));
	REPEAT(8, sink = shop::twice(long(i)));
	REPEAT(9, hidden());
	{
		shop::Cart cart, *volatile other = new shop::Cart;
		REPEAT(10, sink = cart.total());
		REPEAT(11, sink = cart < *other);
		REPEAT(12, cart += i);
		REPEAT(13, cart(i));
		delete other;
	}
	std::puts("add 1\n"
		  "add(long) 2\n"
		  "_Z3addl 2\n"
		  "shop::add 7\n"
		  "shop::add(int) 3\n"
		  "shop::add(char const*, int) 4\n"
		  "shop::add(const char *,int) 4\n"
		  "shop::address(const std::string&) 5\n"
		  "shop::label 6\n"
		  "shop::twice 15\n"
		  "shop::twice<int> 7\n"
		  "shop::twice<long>(long) 8\n"
		  "(anonymous namespace)::hidden 9\n"
		  "shop::Cart::Cart 2\n"
		  "shop::Cart::~Cart 2\n"
		  "shop::Cart::total() const 10\n"
		  "shop::Cart::total() 10\n"
		  "shop::Cart::operator< 11\n"
		  "shop::Cart::operator+=(int) 12\n"
		  "shop::Cart::operator() 13");
}
