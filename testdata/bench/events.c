// Waits for a tracer to raise the semaphore, then fires argv[1] markers.
#define _SDT_HAS_SEMAPHORES 1
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

volatile unsigned short bench_request_semaphore __attribute__((section(".probes")));

int main(int argc, char **argv) {
	static const char *const paths[] = {"/index.html", "/api/v1/orders", "/static/app.js", "/health"};
	long events = argc > 1 ? atol(argv[1]) : 0;
	while (!bench_request_semaphore)
		usleep(1000);
	// The semaphore rises a moment before the breakpoint is in place.
	usleep(200000);
	for (long i = 0; i < events; i++)
		STAP_PROBE2(bench, request, i, paths[i % 4]);
	return 0;
}
