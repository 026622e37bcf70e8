// A file that shares its name, and those of its statics, with others.
static int unseen = 1, hidden = 2;

int bump_both(void)
{
	return unseen++ + hidden++;
}
