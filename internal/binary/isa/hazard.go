package isa

// Hazard is a reason to keep a probe off an instruction.
type Hazard uint8

// The hazards. Whether the last three apply depends on the kernel.
const (
	Harmless Hazard = iota
	LockPrefix
	SegmentPrefix
	SizePrefix
	VectorEncoding
	Privileged
	SystemCall
	Repeats
	MistakenForNop
	SeesTrapFlag
	Exclusive
	NotSteppable
	Restarts
	FiveByteNop
	TenByteNop
	PushesReturnAddress
)

// String completes the sentence "the instruction ...".
func (h Hazard) String() string {
	return [...]string{
		Harmless:            "is safe to probe",
		LockPrefix:          "has a lock prefix, which the kernel refuses to probe",
		SegmentPrefix:       "has a segment or notrack prefix, which the kernel refuses to probe",
		SizePrefix:          "has an operand-size prefix, which the kernel refuses to probe there",
		VectorEncoding:      "has a VEX, EVEX, XOP or REX2 prefix, which some kernels execute wrongly under a probe",
		Privileged:          "is a trap or a privileged instruction, which the kernel refuses to probe",
		SystemCall:          "is a system call, which cannot run under a probe",
		Repeats:             "repeats, and would fire a probe on each repetition",
		MistakenForNop:      "is an exchange that the kernel mistakes for a nop under a probe",
		SeesTrapFlag:        "would see the single-stepping that a probe needs",
		Exclusive:           "is part of an exclusive load and store, which a probe would make fail for ever",
		NotSteppable:        "is one that the kernel refuses to probe",
		Restarts:            "is one that Go runs again after it preempts a goroutine",
		FiveByteNop:         "is a 5-byte nop, which some kernels turn into a call that overwrites the red zone",
		TenByteNop:          "is a 10-byte nop, which this kernel refuses to probe",
		PushesReturnAddress: "is a call, where a probe can crash a process that has a shadow stack",
	}[h]
}
