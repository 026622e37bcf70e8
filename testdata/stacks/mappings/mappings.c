// Prints "PID TIME ADDRESS FILE" for code that it has before and after a fork, an
// exec, and the loading of each plugin in the place of the one before.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void show(unsigned long address, const char *file)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	dprintf(1, "%d %lld %lx %s\n", getpid(), now.tv_sec * 1000000000LL + now.tv_nsec, address, file);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		show((unsigned long)main, argv[0]);
		return 0;
	}
	dprintf(1, "ready\n");
	getchar();
	show((unsigned long)main, argv[0]);
	show(getauxval(AT_SYSINFO_EHDR), "[vdso]");
	if (!fork()) {
		show((unsigned long)main, argv[0]);
		execl(argv[0], argv[0], NULL);
	}
	wait(NULL);
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		show((unsigned long)dlsym(plugin, "plugin"), argv[i]);
		dlclose(plugin);
	}
	return 0;
}
