// An IFUNC that chooses among three functions, one of them through a helper.
#include <unistd.h>

volatile int level;

#ifdef EXPORTED
#define LINKAGE
#else
#define LINKAGE static
#endif

static int plain(void) { return 1; }
LINKAGE int wide(void) { return 2; }
LINKAGE int widest(void) { return 3; }
int unrelated(void) { return 4; }

#ifdef FROM_TABLE
LINKAGE int (*const choices[])(void) = {wide, widest};
int (*const others[])(void) = {unrelated};
__attribute__((noinline)) static void *select_wide(void) { return choices[level & 1]; }
#elif defined FROM_STRUCTS
static const struct { long level; int (*function)(void); } choices[] = {{1, wide}, {2, widest}};
__attribute__((noinline)) static void *select_wide(void) { return choices[level & 1].function; }
#elif defined FROM_VARIABLE
int (*preferred)(void) = wide;
__attribute__((noinline)) static void *select_wide(void) { return preferred; }
#elif defined FROM_LIBC
__attribute__((noinline)) static void *select_wide(void) { return getpid; }
#else
__attribute__((noinline)) static void *select_wide(void) { return level > 1 ? widest : wide; }
#endif

static void *resolve(void) { return level ? select_wide() : (void *)plain; }

int chosen(void) __attribute__((ifunc("resolve")));

int main(void) { return chosen() + unrelated(); }
