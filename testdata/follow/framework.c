// Asks for a debugger as test frameworks do, before they break into it.
#include <stdio.h>

int debugger(void)
{
	char line[256];
	int tracer = -1;
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof line, status))
		sscanf(line, "TracerPid: %d", &tracer);
	fclose(status);
	return tracer != 0;
}
