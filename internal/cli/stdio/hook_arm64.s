//go:build !cgo && !race

#include "textflag.h"

#define SYS_fcntl 25
#define F_GETFD 1

DATA _cgo_init(SB)/8, $noteClosed<>(SB)
GLOBL _cgo_init(SB), NOPTR, $8

TEXT noteClosed<>(SB), NOSPLIT|NOFRAME, $0
	MOVD	$·closedAtStart(SB), R4
	MOVD	$0, R3
next:
	MOVD	R3, R0
	MOVD	$F_GETFD, R1
	MOVD	$SYS_fcntl, R8
	SVC
	LSR	$63, R0
	MOVB	R0, (R4)(R3)
	ADD	$1, R3
	CMP	$3, R3
	BLT	next
	RET
