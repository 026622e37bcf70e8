// A library to probe, to load and to read.
volatile long served;

void serve(void) { served++; }
