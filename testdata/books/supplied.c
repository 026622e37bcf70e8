// A program that supplies its own pages, on the very thread that is probed:
// supplied missing|minor|stack|fuse [FOLDER]. It prints how many it was asked for.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#define PROBED __attribute__((noipa))
#define CHECK(call) ({ long result = (long)(call); if (result < 0) { perror(#call); exit(2); } result; })

static long page_size;
static char *content;
static int requests, channel;
// Two pages, of which only the first is ever there before look is called.
static char *region;

PROBED void look(const char *text, const long *number)
{
	__asm__ volatile("");
}

static void look_at(const char *address)
{
	look(address, (const long *)address);
}

// The last bytes of the first page lead into the second.
static void look_while_supplying(void)
{
	look_at(region + page_size);
	look_at(region + page_size - 4);
	requests++;
}

static void *serve_faults(void *minor)
{
	struct uffd_msg message;
	while (read(channel, &message, sizeof(message)) > 0) {
		look_while_supplying();
		unsigned long page = message.arg.pagefault.address & -page_size;
		if (minor)
			ioctl(channel, UFFDIO_CONTINUE, &(struct uffdio_continue){ .range = { page, page_size } });
		else
			ioctl(channel, UFFDIO_COPY, &(struct uffdio_copy){ page, (long)content, page_size });
	}
	return NULL;
}

static void register_faults(char *start, long size, int minor)
{
	channel = CHECK(syscall(SYS_userfaultfd, 0));
	CHECK(ioctl(channel, UFFDIO_API, &(struct uffdio_api){ UFFD_API, minor ? UFFD_FEATURE_MINOR_SHMEM : 0 }));
	int mode = minor ? UFFDIO_REGISTER_MODE_MINOR : UFFDIO_REGISTER_MODE_MISSING;
	CHECK(ioctl(channel, UFFDIO_REGISTER, &(struct uffdio_register){ { (long)start, size }, mode }));
}

static void map_second_page(int file)
{
	CHECK(mmap(region + page_size, page_size, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0));
}

static void reply(struct fuse_in_header *request, int error, const void *data, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request->unique };
	writev(channel, (struct iovec[]){ { &header, sizeof(header) }, { (void *)data, size } }, 2);
}

// Every name is one file of one page.
static void *serve_file(void *unused)
{
	static union {
		struct fuse_in_header header;
		char room[FUSE_MIN_READ_BUFFER];
	} buffer;
	struct fuse_in_header *request = &buffer.header;
	struct fuse_attr file = { .ino = 2, .size = page_size, .mode = S_IFREG | 0444, .nlink = 1 };
#define REPLY(...) reply(request, 0, &(__VA_ARGS__), sizeof(__VA_ARGS__))
	while (read(channel, &buffer, sizeof(buffer)) > 0) {
		if (request->opcode == FUSE_INIT) {
			REPLY((struct fuse_init_out){ .major = 7, .minor = 31, .max_write = 4096 });
		} else if (request->opcode == FUSE_LOOKUP) {
			REPLY((struct fuse_entry_out){ .nodeid = 2, .entry_valid = 1000, .attr_valid = 1000, .attr = file });
		} else if (request->opcode == FUSE_OPEN) {
			REPLY((struct fuse_open_out){});
		} else if (request->opcode == FUSE_READ) {
			look_while_supplying();
			reply(request, 0, content, page_size);
		} else {
			reply(request, ENOSYS, NULL, 0);
		}
	}
	return NULL;
}

// The mount is this process's own, and goes with it.
static void mount_on(const char *folder)
{
	char options[100];
	CHECK(unshare(CLONE_NEWNS));
	CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	channel = CHECK(open("/dev/fuse", O_RDWR));
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", channel);
	CHECK(mount("supplied", folder, "fuse", 0, options));
}

// The middle of this frame stays missing, and nothing serves it.
PROBED static void under_a_hole(void)
{
	char *hole = alloca(8 * page_size);
	__asm__ volatile("" : : "r"(hole));
	// Stacks wait for pages only once utrace has seen where they end.
	do
		look_at(content);
	while (getchar() == '\n');
}

static void on_a_stack_with_a_hole(void)
{
	static ucontext_t fiber, back;
	char *stack = mmap(NULL, 32 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	register_faults(stack + 26 * page_size, 2 * page_size, 0);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = 32 * page_size };
	fiber.uc_link = &back;
	makecontext(&fiber, under_a_hole, 0);
	swapcontext(&back, &fiber);
}

int main(int argc, char **argv)
{
	pthread_t server;
	page_size = sysconf(_SC_PAGESIZE);
	content = strcpy(memset(aligned_alloc(page_size, page_size), 0, page_size), "here");
	region = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(region, 'x', page_size);
	if (!strcmp(argv[1], "stack")) {
		on_a_stack_with_a_hole();
		return puts("done") < 0;
	}
	if (!strcmp(argv[1], "missing")) {
		register_faults(region, 2 * page_size, 0);
		pthread_create(&server, NULL, serve_faults, NULL);
	} else if (!strcmp(argv[1], "minor")) {
		int file = memfd_create("supplied", 0);
		CHECK(write(file, content, page_size));
		map_second_page(file);
		register_faults(region + page_size, page_size, 1);
		pthread_create(&server, NULL, serve_faults, "minor");
	} else {
		mount_on(argv[2]);
		pthread_create(&server, NULL, serve_file, NULL);
		CHECK(chdir(argv[2]));
		int file = CHECK(open("file", O_RDONLY));
		map_second_page(file);
		close(file);
	}
	char first = *(volatile char *)(region + page_size);
	look_at(region + page_size);
	munmap(region, 2 * page_size);
	printf("%c after %d\n", first, requests);
}
