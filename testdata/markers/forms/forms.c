// One marker for each form of operand, written out so that no compiler's choice
// is involved. Each prints its name and the values that its arguments have; "-"
// stands for one that cannot be read. Link with twin.c, at a fixed address.
#include <stdio.h>

#define MARKER(name, operands) \
	"990: nop\n" \
	".pushsection .note.stapsdt, \"\", \"note\"\n" \
	".balign 4\n" \
	".4byte 8, 994f - 993f, 3\n" \
	".asciz \"stapsdt\"\n" \
	"993: .8byte 990b, 0, 0\n" \
	".asciz \"forms\", \"" #name "\", \"" operands "\"\n" \
	"994: .balign 4\n" \
	".popsection\n"

// The function is basic assembly, so it may use any scratch register.
#define CASE(name, setup, operands, values) \
	do { \
		__asm__(".pushsection .text.forms, \"ax\"\n.balign 4\n.type case_" #name ", %function\ncase_" #name ":\n" \
			setup "\n" MARKER(name, operands) "ret\n.size case_" #name ", . - case_" #name "\n.popsection"); \
		extern void case_##name(void); \
		case_##name(); \
		puts(#name " " values); \
	} while (0)

long table[4] = {10, -20, 30, -40};
short halves[4] = {-1, 2, -3, 4};
double ratio = 2.5;
float share = -0.75f;
__thread long local_pair[2] = {71, -72};
__thread int local_zeroed __attribute__((aligned(64)));
static volatile int twin __attribute__((used)) = 1;

int main(void) {
	local_zeroed = -9;
	// Not every kernel can read a page that the program has not touched.
	*(volatile long *)table = 10;
#ifdef __x86_64__
	CASE(constants, "", "-4@$-5 4@$-1 8@$0x10 -1@$255 2@$010 -8@$-9223372036854775808 8@$18446744073709551615",
	     "-5 4294967295 16 -1 8 -9223372036854775808 18446744073709551615");
	CASE(widths, "movabs $0x1122334485a6b7c8, %rax; mov %rax, %r9; mov %rax, %rsi",
	     "8@%rax -4@%eax 4@%eax -2@%ax 1@%al -1@%ah 1@%ah -1@%sil 2@%r9w -4@%r9d 1@%r9b -1@%eax",
	     "1234605617246025672 -2052671544 2242295752 -18488 200 -73 183 -56 47048 -2052671544 200 -56");
	CASE(displaced, "lea table+16(%rip), %rdx", "-8@(%rdx) -8@8(%rdx) -8@-0x10(%rdx) 1@-8(%rdx)", "30 -40 10 236");
	CASE(indexed, "lea table(%rip), %rdx; mov $2, %ecx; lea halves(%rip), %r8",
	     "-8@(%rdx,%rcx,8) -8@-8(%rdx,%rcx,8) -2@(%r8,%rcx) -2@(%r8,%rcx,2) -8@table(,%rcx,4) -2@halves+4(%rcx)",
	     "30 -20 2 -3 -20 4");
	CASE(relative, "", "-8@table(%rip) -8@8+table(%rip) -8@table+16(%rip) 2@halves(%rip)", "10 -20 30 65535");
	CASE(absolute, "", "-8@table -8@table+24 -8@8+table", "10 -40 -20");
	CASE(threaded, "mov $local_pair@tpoff, %rax; mov $1, %ecx",
	     "-8@%fs:local_pair@tpoff -8@%fs:8+local_pair@tpoff -8@%fs:local_pair@TPOFF+8 -4@%fs:local_zeroed@tpoff "
	     "-8@%fs:(%rax) -8@%fs:local_pair@tpoff(,%rcx,8)",
	     "71 -72 -72 -9 71 -72");
	CASE(floats, "mov ratio(%rip), %rax", "8f@ratio(%rip) 4f@share(%rip) 8f@%rax 8f@$0x3ff8000000000000", "2.5 -0.75 2.5 1.5");
	CASE(sizeless, "mov $-3, %rax; lea table(%rip), %rdx", "%rax %eax 8(%rdx) $7", "-3 -3 -20 7");
	CASE(unreadable, "mov $4, %eax", "8f@%xmm0 -4@%eax -4@twin(%rip) -4@gone(%rip) 16@table(%rip) -8@table(%rip)", "- 4 - - - 10");
#else
	CASE(constants, "", "-4@-5 4@-1 8@0x10 -1@255 -8@#12 8@xzr", "-5 4294967295 16 -1 12 0");
	CASE(widths, "ldr x3, =0x1122334485a6b7c8", "8@x3 -4@x3 4@w3 -2@w3 1@x3", "1234605617246025672 -2052671544 2242295752 -18488 200");
	CASE(displaced, "ldr x0, =table+16", "-8@[x0] -8@[x0, 8] -8@[x0, #-16]", "30 -40 10");
	CASE(indexed, "ldr x0, =table+8; mov x1, 2; mov w2, -1; mov x3, 8",
	     "-8@[x0, x1, lsl 3] -8@[x0, x3] -8@[x0, w2, sxtw #3] -8@[x0, w1, uxtw 3]", "-40 30 10 -40");
	CASE(relative, "adrp x0, table; adrp x1, table+8", "-8@[x0, #:lo12:table] -8@[x1, :lo12:table+8]", "10 -20");
	CASE(threaded, "mrs x0, tpidr_el0", "-8@[x0, :tprel_lo12_nc:local_pair+8] -4@[x0, #:tprel_lo12:local_zeroed]", "-72 -9");
	CASE(floats, "ldr x0, =share; ldr x1, =ratio; ldr x1, [x1]", "4f@[x0] 8f@x1 8f@1.5e+0", "-0.75 2.5 1.5");
	CASE(sizeless, "mov x0, -3; ldr x1, =table", "x0 w0 [x1, 8] 7", "-3 -3 -20 7");
	CASE(unreadable, "mov x0, 4", "8f@v0 -4@x0 -4@[x0, :lo12:twin] -4@[x0, :lo12:.LANCHOR0]", "- 4 - -");
#endif
	return 0;
}
