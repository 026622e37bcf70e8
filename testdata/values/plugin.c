// A library with globals of its own. Several are built from it, alike but for NUMBER.
struct settings {
	int depth;
	const char *label;
	int steps[3];
};

static volatile struct settings settings = { NUMBER, "plugin", { 7, 8, 9 } };
static volatile int plugin_calls;

int PLUGIN(int n)
{
	return n + settings.depth + ++plugin_calls;
}
