# Encodings that distribution binaries seldom hold. Nothing runs them.
	.text
start:
	endbr64
	adcx %rax, %rbx
	adox (%rdi), %r9
	crc32q (%rdi), %rax
	movbe %eax, (%rdi)
	movabs 0x1122334455667788, %al
	movabs %eax, 0x1122334455667788
	addr32 mov 0x11223344, %eax
	movabs $0x1122334455667788, %r11
	movw $0x1122, %ax
	movw $0x1122, 4(%rdi,%r12,2)
	testw $0x1122, (%r13)
	testb $1, (%r12)
	mov %al, %ah
	mov %al, %spl
	xchg %rax, %r8
	enter $16, $0
	ret $8
	pushw %ax
	pop (%rax)
	loop start
	jrcxz start
	xbegin start
	xabort $1
	rep stosq
	notrack jmp *%rax
	bnd jmp start
	lock cmpxchg16b (%rdi)
	extrq $1, $2, %xmm0
	insertq $1, $2, %xmm1, %xmm0
	pfadd %mm1, %mm0
	sha1rnds4 $1, %xmm1, %xmm0
	pextrd $1, %xmm0, %r10d
	rdrand %rcx
	rdfsbase %rdx
	fstcw (%rdi)
	vzeroupper
	vpshufd $1, %ymm0, %ymm1
	vpextrw $1, %xmm0, %r9d
	vmovq %xmm0, %r14
	vcvttsd2usi %xmm0, %r12
	vextracti128 $1, %ymm0, (%rdi)
	vpgatherdd %ymm2, (%rax,%ymm1,4), %ymm0
	vpternlogd $0xff, 64(%rdi), %zmm1, %zmm2
	vpcompressd %zmm0, (%rdi){%k1}
	vaddph %zmm0, %zmm1, %zmm2
	vfmadd132ph (%rdi), %zmm1, %zmm2
	kmovq %k1, %r13
	kshiftlw $1, %k1, %k2
	mulx %rax, %rbx, %r15
	rorx $3, %rax, %r10
	vpcmov %xmm0, %xmm1, %xmm2, %xmm3
	vprotb $1, %xmm0, %xmm1
	vfrczps %xmm0, %xmm1
	bextr $0x1234, %eax, %ebx
	vfmaddps %xmm0, %xmm1, %xmm2, %xmm3
	tileloadd (%rax,%rbx,1), %tmm0
