// A second static of this name makes the symbol ambiguous.
static volatile int twin __attribute__((used)) = 2;
