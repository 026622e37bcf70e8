//go:build !cgo && !race

#include "textflag.h"

#define SYS_fcntl 72
#define SYS_arch_prctl 158
#define F_GETFD 1
#define ARCH_SET_FS 0x1002

DATA _cgo_init(SB)/8, $noteClosed<>(SB)
GLOBL _cgo_init(SB), NOPTR, $8

GLOBL mainThreadStorage<>(SB), NOPTR, $16

TEXT noteClosed<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ	·closedAtStart(SB), R8
	XORL	DI, DI
next:
	MOVL	$F_GETFD, SI
	MOVL	$SYS_fcntl, AX
	SYSCALL
	TESTQ	AX, AX
	SETMI	(R8)(DI*1)
	INCL	DI
	CMPL	DI, $3
	JLT	next

	// The runtime expects the hook to have given the thread its one word of
	// thread-local storage, below FS.
	MOVL	$ARCH_SET_FS, DI
	LEAQ	mainThreadStorage<>+8(SB), SI
	MOVL	$SYS_arch_prctl, AX
	SYSCALL
	RET
