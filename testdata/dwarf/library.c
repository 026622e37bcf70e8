__thread int exported_local = 21;
static __thread long private_local = 31;
int copied = 41;

void bump(int amount)
{
	exported_local += amount;
	private_local += amount;
	copied += amount;
	__asm__ volatile("nop" : : "r"(&private_local) : "memory"); // AT bump
}
