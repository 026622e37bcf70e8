// The block is too large for the room that the loader keeps beside the thread pointer.
__thread int scratch[1024];
static __thread int calls = 10;

void untouched(void) {}

void record(int n)
{
	scratch[1023] = n;
	calls++;
	__asm__ volatile("nop" ::: "memory"); // AT recorded
}
