// Reaches libleaf's leaf from itself, from a child, from three runs of itself at
// other addresses, and through each plugin, loaded where the one before it was.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int leaf(void);

#define CALLER(name) \
	__attribute__((noinline)) static int name(void) { return leaf() + __LINE__; }
CALLER(in_parent)
CALLER(after_fork)
CALLER(after_exec)

int main(int argc, char **argv)
{
	if (argc == 1)
		return !after_exec();
	puts("ready");
	fflush(stdout);
	getchar();
	in_parent();
	if (!fork())
		_exit(!after_fork());
	for (int i = 0; i < 3; i++)
		if (!fork())
			execl(argv[0], argv[0], NULL);
	while (wait(NULL) > 0)
		;
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		int (**entry)(void) = dlsym(plugin, "entry");
		(*entry)();
		dlclose(plugin);
	}
	return 0;
}
