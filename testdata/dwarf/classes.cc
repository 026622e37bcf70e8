#include <cstdio>
#include <string>
#include <string_view>

namespace shop {
int opened = 3;

struct Named {
	std::string name;
	int id = 4;
	virtual ~Named() = default;
};

struct Counted {
	long count = 40;
	static int instances;
};
int Counted::instances = 2;

struct Shared {
	short shared = -9;
};

enum class Size : unsigned char { small = 1, large = 200 };

struct Point {
	int x, y;
};

struct Big {
	long a, b, c;
};

class Cart : public Named, public Counted, public virtual Shared {
public:
	Size size = Size::large;
	int add(const Point &where, int &amount, const std::string &label, std::string_view view);
};

template <typename T> __attribute__((noinline)) void use(T &&value)
{
	__asm__ volatile("" : : "r"(&value) : "memory");
}

__attribute__((noinline)) int Cart::add(const Point &where, int &amount, const std::string &label, std::string_view view)
{
	use(view);
	use(*this); // AT add where where.y amount this->id id count size shared instances opened shop::opened
	count += amount + where.x + label.size() + view.size();
	use(amount);
	return count;
}

static inline int twice(int n)
{
	use(opened);
	return 2 * n;
}

__attribute__((noinline)) std::string shout(std::string text, int times)
{
	return text + std::string(times, '!');
}

__attribute__((noinline)) Point mirrored(Point point) { return { point.y, point.x }; }

__attribute__((noinline)) Big widened(long a) { return { a, a + 1, a + 2 }; }
} // namespace shop

template <typename F> void each(int times, F visit)
{
	for (int i = 0; i < times; i++)
		visit(i);
}

__attribute__((noinline)) void captures(int base)
{
	each(2, [base](int step) {
		shop::use(base + step); // AT lambda step
	});
	int after = base * 2;
	shop::use(after);
	shop::use(base); // AT after_lambda after base
}

int main(int argc, char **)
{
	captures(argc);
	shop::Cart cart;
	cart.name = "a name that is too long for the inline buffer";
	int amount = 6 + argc;
	cart.add({ 1, -2 }, amount, "short", std::string_view("viewed text", 6));
	std::printf("%d %s %d %ld\n", shop::twice(amount), shop::shout("hey", argc + 1).c_str(), shop::mirrored({ argc, 8 }).x, shop::widened(argc).c);
}
