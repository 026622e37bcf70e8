#include "go_asm.h"
#include "textflag.h"

#define SYS_write 64

// The kernel calls it with the signal in R0 and its siginfo_t in R1.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVWU	R0, R4
	MOVD	$·runtimeHandlers(SB), R3
	MOVD	(R3)(R4<<3), R3
	CBZ	R3, record
	MOVW	delivery_code(R1), R4	// positive from the kernel
	CMPW	$0, R4
	BGT	runtime
	MOVW	delivery_sender(R1), R4
	MOVW	·ownPID(SB), R5
	CMPW	R4, R5
	BNE	record
runtime:
	JMP	(R3)
record:
	MOVW	·deliveryPipe(SB), R0
	MOVD	$delivery__size, R2
	MOVD	$SYS_write, R8
	SVC
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD	$handler<>(SB), R0
	MOVD	R0, ret+0(FP)
	RET
