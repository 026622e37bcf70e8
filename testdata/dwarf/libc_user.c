// A deterministic workload that runs many parts of the C library.
#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	int numbers[] = { 5, 3, 9, 1, 7, 2 };
	char text[128];
	void *blocks[20];
	regex_t pattern;
	regmatch_t match[2];
	struct tm date;
	time_t moment = 1234567890;

	for (int i = 0; i < 20; i++)
		blocks[i] = malloc(100 + 300 * i);
	for (int i = 0; i < 20; i++)
		free(blocks[i * 7 % 20]);
	qsort(numbers, 6, sizeof(int), compare);
	snprintf(text, sizeof(text), "%5d|%-8s|%.3f|%x", numbers[0], "text", strtod("3.14159e2", NULL), 255);
	sscanf(text, "%d", numbers);
	strftime(text, sizeof(text), "%Y-%m-%d %H:%M", gmtime_r(&moment, &date));
	regcomp(&pattern, "([0-9]+)-0[1-3]", REG_EXTENDED);
	return regexec(&pattern, text, 2, match, 0) + fnmatch("2*[0-9]:??", text, 0) + (strtol("0x1f", NULL, 0) != 31);
}
