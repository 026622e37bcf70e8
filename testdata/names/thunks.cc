// Calls virtual methods directly and through each kind of thunk, and prints how often.
#include <cstdio>
#include <initializer_list>

volatile long sink;

struct First {
	virtual ~First() {}
	long first;
};

struct Second {
	virtual ~Second() {}
	virtual long small(int) = 0;
	virtual long large(int) = 0;
	virtual Second *self() = 0;
	long second;
};

struct Both : First, Second {
	~Both() override;
	long small(int) override;
	__attribute__((noinline)) long large(int) override;
	Both *self() override;
	long own = 1;
};

struct Shared {
	virtual ~Shared() { sink = 1; }
	virtual long get() = 0;
	long shared;
};

struct Heir : virtual Shared {
	~Heir() override;
	long get() override;
	long own = 2;
};

#ifndef ONLY_MAIN
Both::~Both() { sink = 2; }
long Both::small(int n) { return sink = n + own; }
long Both::large(int n) { return sink = snprintf(nullptr, 0, "%d %ld", n, own); }
Both *Both::self() { return this; }
Heir::~Heir() { sink = 3; }
long Heir::get() { return sink = own; }
#endif

#ifndef NO_MAIN
template <typename T> static T *hide(T *pointer)
{
	T *volatile hidden = pointer;
	return hidden;
}

int main()
{
	const int rounds = 10;
	for (int i = 0; i < rounds; i++) {
		Both *both = hide(new Both);
		Second *second = hide<Second>(both);
		both->small(i), both->large(i), both->self();
		second->small(i), second->large(i), second->self();
		i % 2 ? delete both : delete second;

		Heir *heir = hide(new Heir);
		Shared *shared = hide<Shared>(heir);
		heir->get(), shared->get();
		i % 2 ? delete heir : delete shared;
	}
	for (const char *method : { "Both::small", "Both::large", "Both::self", "Heir::get" })
		printf("%s %d\n", method, 2 * rounds);
	printf("Both::~Both %d\nHeir::~Heir %d\n", rounds, rounds);
}
#endif
