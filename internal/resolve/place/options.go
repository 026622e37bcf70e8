package place

// Options describe the user's wishes and the kernel. The zero value is safe on any.
type Options struct {
	// NoMove keeps a probe at its point unless it is unsafe or miscounts there.
	NoMove bool
	// FastNops means that the kernel turns a probed 10-byte nop into a call.
	FastNops bool
	// NoShadowStacks means that no process can have one.
	NoShadowStacks bool
	// SoundKernelReturns means that a kernel return probe makes no system call
	// that a seccomp filter could see.
	SoundKernelReturns bool
}
