/* Calls each kind of function a known number of times, and prints the numbers. */
#include <stdio.h>

#define KEEP __attribute__((noipa))

#ifdef __aarch64__
#define NOP_SIZE "4"
#else
#define NOP_SIZE "1"
#endif

volatile int sink;

KEEP void plain(void) { sink++; }
KEEP void plain_too(void) { sink += 2; }
KEEP void never_called(void) { sink += 3; }

KEEP void original(void) { sink += 4; }
void nickname(void) __attribute__((alias("original")));

static KEEP void twin(void) { sink += 5; }
void call_other_twin(int times);

void sizeless(void);
void untyped(void);
__asm__(".text\n"
	".p2align 4\n.globl sizeless\n.type sizeless, %function\nsizeless:\nnop\nret\n"
	".p2align 4\n.globl untyped\nuntyped:\nnop\nret\n"
	".p2align 4\n.globl untyped_table\nuntyped_table:\n.long 0x90909090\n");
extern const volatile unsigned untyped_table;

static KEEP void chosen_fast(void) { sink += 6; }
static KEEP void chosen_slow(void) { sink += 7; }
static volatile int prefer_fast = 1;
static void (*resolve_chosen(void))(void) { return prefer_fast ? chosen_fast : chosen_slow; }
void chosen(void) __attribute__((ifunc("resolve_chosen")));

#define REPEAT(times, name, call)                 \
	do {                                      \
		for (int i = 0; i < (times); i++) \
			call;                     \
		printf("%s %d\n", name, times);   \
	} while (0)

int main(void)
{
	REPEAT(11, "plain", plain());
	REPEAT(12, "plain_too", plain_too());
	REPEAT(0, "never_called", never_called());
	REPEAT(13, "original", (i % 2 ? original : nickname)());
	puts("nickname 13");
	REPEAT(14, "twin@calls.c", twin());
	call_other_twin(15);
	puts("twin@other.c 15\ntwin 29");
	REPEAT(16, "sizeless", sizeless());
	puts("sizeless+" NOP_SIZE " 16");
	REPEAT(17, "untyped", untyped());
	REPEAT(18, "chosen", chosen());
	return untyped_table != 0x90909090;
}
