// Calls a spread of libstdc++'s functions, and prints its time in nanoseconds.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <sstream>

int main(int argc, char **argv)
{
	const int rounds = argc > 1 ? std::stoi(argv[1]) : 50;
	const auto began = std::chrono::steady_clock::now();
	std::ostringstream log;
	std::map<std::string, std::list<double>> seen;
	for (int i = 0; i < rounds; i++) {
		std::stringstream text;
		text << "a key that is too long to be stored inline " << i % 7 << '\n' << std::setprecision(i % 9) << i * 1.37;
		std::string key;
		double number;
		std::getline(text, key) >> number;
		seen[key.replace(0, 1, "the").substr(i % 2)].push_back(number);
		try {
			log << std::stoi(i % 50 ? "12" : "x") << ' ';
		} catch (const std::invalid_argument &error) {
			log << error.what() << std::endl;
		}
	}
	log << seen.size() << std::ifstream(std::filesystem::canonical(argv[0])).get();
	std::cout << std::chrono::nanoseconds(std::chrono::steady_clock::now() - began).count() << '\n';
}
