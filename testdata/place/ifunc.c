// An IFUNC that chooses among three functions, one of them through a helper.
volatile int level;

static int plain(void) { return 1; }
static int wide(void) { return 2; }
static int widest(void) { return 3; }
int unrelated(void) { return 4; }

#ifdef FROM_TABLE
static int (*const choices[])(void) = {wide, widest};
int (*const others[])(void) = {unrelated};
__attribute__((noinline)) static void *select_wide(void) { return choices[level & 1]; }
#else
__attribute__((noinline)) static void *select_wide(void) { return level > 1 ? widest : wide; }
#endif

static void *resolve(void) { return level ? select_wide() : (void *)plain; }

int chosen(void) __attribute__((ifunc("resolve")));

int main(void) { return chosen() + unrelated(); }
