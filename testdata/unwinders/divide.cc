// Divides by zero in a function that calls nothing. Nothing in this file shows that a
// signal handler, which comes from a library that is loaded later, will unwind through it.
#include <dlfcn.h>
#include <stdio.h>

extern "C" __attribute__((noipa)) int share(int total, int parts) { return total / parts; }

int main(int, char **words) {
  void *library = dlopen(words[1], RTLD_NOW);
  auto attempt = (int (*)(int (*)(int, int), int))dlsym(library, words[2]);
  for (int parts = 2; parts >= 0; parts--)
    printf("%d\n", attempt(share, parts));
}
