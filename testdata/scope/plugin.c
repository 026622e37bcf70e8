static volatile int calls;

void plugged(void) { calls++; }
