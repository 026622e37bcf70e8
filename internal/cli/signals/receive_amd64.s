#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1

// The kernel calls it with the signal in DI and its siginfo_t in SI.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVL	DI, CX
	LEAQ	·runtimeHandlers(SB), AX
	MOVQ	(AX)(CX*8), AX
	TESTQ	AX, AX
	JZ	record
	CMPL	delivery_code(SI), $0	// positive from the kernel
	JGT	runtime
	MOVL	·ownPID(SB), CX
	CMPL	delivery_sender(SI), CX
	JNE	record
runtime:
	JMP	AX
record:
	MOVL	·deliveryPipe(SB), DI
	MOVL	$delivery__size, DX
	MOVL	$SYS_write, AX
	SYSCALL
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ	handler<>(SB), AX
	MOVQ	AX, ret+0(FP)
	RET
