// The library's own code uses none of these, so it has no slot for them.
const char *mode = "default";
int retries = 1;
int untouched = 2;

int serve(int n)
{
	return n;
}
