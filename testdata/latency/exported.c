// A library that calls its own exported function, which ends in a call of another file.
#include <unistd.h>

int leaves_file(void) { return getppid(); }

int jumps_to_it(void) { return leaves_file(); }

int calls_both(void) { return leaves_file() + jumps_to_it() + 1; }
