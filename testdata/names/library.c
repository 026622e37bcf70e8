/* A library with two versions of one function, and variables that its user shares. */
volatile int library_sink;
int shared_level = 1;
__thread __attribute__((tls_model("initial-exec"))) int library_depth;

void greet_old(void) { library_sink++; }
void greet_new(void) { library_sink += 2 + shared_level + library_depth++; }
__asm__(".symver greet_old, greet@NAMES_1\n.symver greet_new, greet@@NAMES_2");
