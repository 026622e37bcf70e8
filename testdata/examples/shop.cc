// The program that the manual's examples call "shop".
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct Item {
	std::string name;
};

struct Cart {
	std::vector<std::shared_ptr<Item>> items;
	int saved = 0;

	void add(const std::shared_ptr<Item> &item, std::optional<int> discount);
};

void Cart::add(const std::shared_ptr<Item> &item, std::optional<int> discount)
{
	items.push_back(item);
	saved += discount.value_or(0);
}

int main()
{
	Cart cart;
	cart.add(std::make_shared<Item>(Item{ "tea" }), std::nullopt);
	cart.add(std::make_shared<Item>(Item{ "kettle" }), 300);
	return cart.saved != 300;
}
