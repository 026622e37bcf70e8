#include "textflag.h"

TEXT recordSignal<>(SB), NOSPLIT|NOFRAME, $0
	MOVL	$1, ·sawSignal(SB)
	RET

TEXT ·signalRecorder(SB), NOSPLIT, $0-8
	LEAQ	recordSignal<>(SB), AX
	MOVQ	AX, ret+0(FP)
	RET
