// The program for runs that only count. The attach cookie numbers the probe.
#include "hits.h"
#include "relink.h"
#include "scope.h"

SEC("uprobe")
int on_hit(struct registers *registers)
{
	u64 cookie = attach_cookie(registers);
	if (!stopped && in_scope(cookie) && !is_superseded(cookie))
		count_hit(cookie);
	return 0;
}
