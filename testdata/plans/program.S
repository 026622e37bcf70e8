/* A program whose addresses no compiler can change. It is planned, never run. */
#include <sys/sdt.h>

#define FUNCTION(name) .p2align 5; .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

#ifdef __aarch64__
#define JUMP b
#define WORK add x0, x0, 1
#define FIRST -4@x0
#define SECOND 8@[sp]
#define SEVEN -4@7
#else
#define JUMP jmp
#define WORK lea 1(%rdi), %eax
#define FIRST -4@%edi
#define SECOND 8@8(%rsp)
#define SEVEN -4@$7
#endif

	.text
FUNCTION(_start)
	WORK
1:	JUMP 1b
END(_start)

FUNCTION(leaf)
	WORK
	ret
END(leaf)

FUNCTION(forward)
	WORK
	JUMP leaf
END(forward)

FUNCTION(marked)
	STAP_PROBE2(shop, paid, FIRST, SECOND)
	WORK
	STAP_PROBE1(shop, paid, SEVEN)
	STAP_PROBE(shop, done)
	ret
END(marked)

	.data
	.type level, %object
level:	.short 3
	.size level, 2
	.type banner, %object
banner:	.asciz "hello, world"
	.size banner, 13
