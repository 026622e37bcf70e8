// With a virtual base, a constructor has variants, and gcc -Os moves their body to a third.
#include "tally.h"

static long builds, wrecks, sizes;
volatile int sink;

struct Base {
  virtual ~Base() {}
  virtual int size() const { return 0; }
  int id = 1;
};

struct Shed : virtual Base {
  explicit Shed(int width);
  ~Shed() override;
  int size() const override;
  int width;
};

OUT_OF_LINE Shed::Shed(int width) : width(width) {
  TALLY(builds);
  for (int i = 0; i < width; i++)
    sink = printf("%.0d", 0) + printf("%.0d", 0) + printf("%.0d", 0);
}

OUT_OF_LINE Shed::~Shed() {
  TALLY(wrecks);
  for (int i = 0; i < width; i++)
    sink = printf("%.0d", 0) + printf("%.0d", 0) + printf("%.0d", 0);
}

OUT_OF_LINE int Shed::size() const {
  TALLY(sizes);
  return width;
}

struct Barn : Shed {
  Barn() : Shed(2) {}
};

int main() {
  for (int i = 0; i < opaque(6); i++) {
    Base *volatile building = i % 2 ? new Shed(i) : new Barn;
    sink = building->size();
    delete building;
    Shed local(1);
  }
  REPORT("Shed::Shed", builds);
  REPORT("Shed::~Shed", wrecks);
  REPORT("Shed::size", sizes);
}
