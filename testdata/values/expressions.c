// Prints what the compiler makes of each expression, for a probe to get the same.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum state { IDLE, BUSY };
typedef unsigned short port;
struct conn {
	int fd;
	enum state state;
	long counts[4];
	char name[12];
	struct conn *next;
};

#define SHOW(e) printf((__typeof__((e) + 0))-1 < 0 ? "%s\t%lld\n" : "%s\t%llu\n", #e, (long long)(e))
#define len(x) strlen(x)

__attribute__((noipa)) void observe(int a, unsigned u, long big, struct conn *c, void *p, int *start, int *end,
				    char **argv, int argc, unsigned char byte, unsigned long huge)
{
	SHOW(a + 1);
	SHOW(a * -3 - big);
	SHOW(a / 2);
	SHOW(a % 4);
	SHOW(-a % -4);
	SHOW(u - 10);
	SHOW(u + a);
	SHOW(a / u);
	SHOW(u * big);
	SHOW(~u);
	SHOW(~byte);
	SHOW(-u);
	SHOW(byte + byte);
	SHOW(byte - 201);
	SHOW(huge / 3 % 1000);
	SHOW(huge >> 60);
	SHOW(a >> 1);
	SHOW(u << 31);
	SHOW(big << 2 | u & 1 ^ 6);
	SHOW(end - start);
	SHOW(start - end);
	SHOW((char *)end - (char *)start);
	SHOW(*(start + 2));
	SHOW(*(end - 1) + *(1 + start + 1));
	SHOW(start[u]);
	SHOW(start[start[0]]);
	SHOW(c->counts[u - 1]);
	SHOW(*(c->counts + 1));
	SHOW((c + 1)->fd);
	SHOW(argv[argc - 1][1]);
	SHOW(len(argv[argc - 2]));
	SHOW(len(c->name));
	SHOW(c->name[0] == 'f' ? a : big);
	SHOW((a > 0 ? c : c->next)->fd);
	SHOW(c->next->next ? c->next->next->fd : -1);
	SHOW((c->next->next && c->next->next->fd) + 10);
	SHOW((a || c->next->next->fd) + !a);
	SHOW((a < big) + (a >= big) * 2 + (a != -7) * 4);
	SHOW(((struct conn *)p)->fd);
	SHOW(((const struct conn *)p)[1].counts[0]);
	SHOW((*(struct conn **)((char *)p + 56))->fd);
	SHOW(*(int *)p);
	SHOW(((unsigned char *)p)[4]);
	SHOW(((char **)argv)[1][0]);
	SHOW((uint8_t)a);
	SHOW((short)big);
	SHOW((port)a);
	SHOW((unsigned long)a);
}

__attribute__((noipa)) void pair(int n, unsigned long size, const char *left, const char *right, double *x)
{
	asm volatile("");
}

int main(void)
{
	struct conn conns[2] = { { 5, BUSY, { 10, 20, 30, 40 }, "first", conns + 1 }, { 6, IDLE, { 50 }, "second" } };
	int numbers[] = { 2, 3, 5, 7, 11 };
	char *words[] = { "one", "three", "seven" };
	observe(-7, 3, 5000000000, conns, conns, numbers, numbers + 5, words, 3, 200, -2);
	pair(-1, -1, "GET /a/index.html", "GET /a/index.html", (double[]){ -1.5, 2 });
	pair(2, 2, "GET /b/logo.png", "right", (double[]){ 0.0, -0.0 });
	pair(3, 2, "right", "POST /a/index.html", (double[]){ 0.0 / 0.0, 1 });
}
