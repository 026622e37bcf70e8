/* A second static function named twin. */
extern volatile int sink;

static __attribute__((noipa)) void twin(void) { sink -= 5; }

void call_other_twin(int times)
{
	while (times--)
		twin();
}
