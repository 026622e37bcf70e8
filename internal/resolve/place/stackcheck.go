package place

import "utrace/internal/binary/isa"

// afterStackCheck moves a point in a Go function's check for room on the stack
// to the instruction after it. The check runs again after the stack has grown
// or the goroutine was preempted; what follows runs once for each call.
func (c *Code) afterStackCheck(f Function, point uint64) (Site, bool) {
	const longestCheck = 12
	site, after := Site{Address: f.Start, Point: point}, Site{}
	for range longestCheck {
		inst, ok := c.decode(site.Address)
		isCheck := inst.Flow == isa.Branch && c.restarts(f, inst.Target)
		if !ok || inst.Flow != isa.Next && !isCheck || inst.StackChange != 0 || inst.Is(isa.Stores) {
			break
		}
		if site.Address >= point {
			site.pass(&inst, true)
		}
		site.Address += uint64(inst.Length)
		if isCheck {
			after = site
		}
	}
	return after, after.Address > point
}

// restarts reports whether the code at address calls something, which is
// runtime.morestack, and then jumps to the start of f.
func (c *Code) restarts(f Function, address uint64) bool {
	// Each of up to 32 argument registers is saved and restored.
	const longestRestart = 96
	called := false
	for range longestRestart {
		inst, ok := c.decode(address)
		switch {
		case !ok || !f.bounds().contains(address):
			return false
		case inst.Flow == isa.Call:
			called = true
		case inst.Flow != isa.Next:
			return called && inst.Flow == isa.Jump && inst.Target == f.Start
		}
		address += uint64(inst.Length)
	}
	return false
}
