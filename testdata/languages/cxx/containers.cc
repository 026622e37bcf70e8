// The standard library's types, in several states each, for inspect.
#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

struct Point {
	int x, y;
};

struct Closer {
	int descriptor = 3;
	void operator()(Point *point) const { delete point; }
};

struct alignas(16) Wide {
	long first, second;
};

struct Shelf {
	std::string name;
	std::string_view view;
	std::vector<int> numbers;
	std::vector<std::string> words;
	std::span<const int> window;
	std::span<const int, 2> fixed;
	std::optional<int> limit;
	std::optional<std::string> note;
	std::variant<std::monostate, int, std::string, Point> choice;
	std::unique_ptr<Point> owned;
	std::unique_ptr<Point, Closer> closed;
	std::shared_ptr<Point> shared;
	std::map<int, short> ordered;
	std::map<std::string, std::vector<int>> lists;
	std::map<char, Wide> aligned;
	std::unordered_map<std::string, int> hashed;
	std::set<long> members;
	std::unordered_set<int> seen;
	std::vector<char> letters;
};

struct Reader {
	int position = 1;
};
struct Writer {
	int position = 2;
};
struct Counted {
	int uses = 3, level = 4;
};
struct Left : virtual Counted {
	int level = 5;
};
struct Right : virtual Counted {};
struct Stream : Reader, Writer, Left, Right {
	unsigned ready : 1 = 1, mode : 3 = 5;
	union {
		int code = 6;
		char tag;
	};
	__attribute__((noinline)) void flush() { asm volatile("" ::"r"(this) : "memory"); }
};

#define KEEP(x) asm volatile("" ::"r"(x) : "memory")

extern "C" __attribute__((noinline)) void inspect(const Shelf *shelf, int round)
{
	KEEP(shelf);
	KEEP(round);
}

extern "C" __attribute__((noinline)) void walk(const std::map<int, int> &tree)
{
	KEEP(&tree);
}

extern "C" __attribute__((noinline)) void damaged(const std::vector<int> &reversed, const std::vector<int> &wild)
{
	KEEP(&reversed);
	KEEP(&wild);
}

// The bytes of an empty optional are those of its last value.
extern "C" __attribute__((noinline)) void consider(const std::optional<long> &offer)
{
	KEEP(&offer);
}

__attribute__((noinline)) std::optional<int> half(int n)
{
	return n % 2 ? std::nullopt : std::optional<int>(n / 2);
}

__attribute__((noinline)) std::string repeat(std::string_view text, int times)
{
	std::string all;
	while (times-- > 0)
		all += text;
	return all;
}

static void fill(int round)
{
	static const int digits[] = {3, 1, 4, 1, 5};
	Shelf shelf{.fixed = std::span<const int, 2>(digits, 2)};
	shelf.name = repeat("eleven char", round);
	shelf.view = std::string_view("viewed").substr(0, 2 * round);
	shelf.window = std::span(digits).subspan(1, round);
	shelf.limit = half(round);
	for (int i = 0; i < round; i++) {
		shelf.numbers.push_back(-i);
		shelf.words.push_back(std::string(1 + 20 * i, 'a' + i));
		shelf.ordered[10 - i] = i;
		shelf.lists["list" + std::to_string(i)] = shelf.numbers;
		shelf.aligned['a' + i] = {i, -i};
		shelf.hashed["key" + std::to_string(i)] = i;
		shelf.members.insert(100 - i);
		shelf.seen.insert(7 * i);
	}
	shelf.letters = {'a', 'b', 'c', 'd'};
	shelf.letters.resize(round);
	if (round == 1) {
		shelf.choice = 42;
	} else if (round > 1) {
		shelf.note = "noted";
		shelf.choice = "chosen";
		shelf.owned = std::make_unique<Point>(Point{round, 1});
		shelf.closed.reset(new Point{round, 2});
		shelf.shared = std::make_shared<Point>(Point{round, 3});
	}
	if (round == 3)
		shelf.choice = Point{-1, -2};
	inspect(&shelf, round);
}

// Trees of many shapes. The program prints the first keys of each.
static void grow()
{
	unsigned seed = 1;
	for (int shape = 0; shape < 200; shape++) {
		std::map<int, int> tree;
		for (int i = 0; i < 3 * shape; i++) {
			seed = seed * 1103515245 + 12345;
			tree[shape % 4 == 0 ? i : shape % 4 == 1 ? -i : int(seed >> 20)] = i;
			if (shape % 4 == 3 && i % 3 == 2)
				tree.erase(tree.begin());
		}
		walk(tree);
		std::printf("%zu", tree.size());
		int shown = 0;
		for (auto entry = tree.begin(); entry != tree.end() && shown++ < 8; ++entry)
			std::printf(" %d", entry->first);
		std::printf("\n");
	}
}

int main()
{
	for (int round = 0; round < 4; round++)
		fill(round);
	grow();
	Stream().flush();
	std::optional<long> offer;
	for (long i = 0; i < 6; i++) {
		consider(offer = i % 2);
		offer = 1000 + i;
		KEEP(&offer);
		offer.reset();
		consider(offer);
	}
	// Both libraries keep a vector as its start, its end and the end of its block.
	static int block[64];
	int *reversed[] = {block + 8, block, block + 64}, *wild[] = {block, block + (1L << 30), block + 64};
	damaged(*reinterpret_cast<std::vector<int> *>(reversed), *reinterpret_cast<std::vector<int> *>(wild));
}
