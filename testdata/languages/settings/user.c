extern const char *mode;
extern int retries;
int serve(int n);

int main(void)
{
	mode = "fast";
	retries = 5;
	return serve(0);
}
