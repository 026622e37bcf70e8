// Preloaded, it makes a program's random seeds the same in every run.
#include <string.h>
#include <sys/types.h>

ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  memset(buffer, 0x5a, size);
  return size;
}

int getentropy(void *buffer, size_t size) { return getrandom(buffer, size, 0) < 0; }
