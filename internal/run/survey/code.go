package survey

import (
	"os"
	"slices"

	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/reason"
)

// codeCheck makes sure that the code which traced processes run is the code that
// has the probes.
type codeCheck struct {
	report Report
	// byPathOnly is for a scope in which a name was not looked up among the processes.
	byPathOnly bool
	// settled has the files that were probed or reported, or were never meant.
	settled map[mappedFile]bool
}

// mappedFile is a file as the maps name it. The pid is 0 where it does not matter.
type mappedFile struct {
	pid           int
	device, inode uint64
}

func (c *codeCheck) check(p process, files []*file, isFirst bool) {
	for _, f := range files {
		c.checkMovedText(p, f)
	}
	for _, m := range p.mappings {
		own, anyones := mappedFile{p.pid, m.Device, m.Inode}, mappedFile{0, m.Device, m.Inode}
		if !m.Executable || m.Inode == 0 || c.settled[own] || c.settled[anyones] {
			continue
		}
		namesakes := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return !c.isNamesake(p, f, m) })
		mayBe := func(f *file) bool { return f.mayBe(m) }
		switch {
		case len(namesakes) == 0:
		case slices.ContainsFunc(files, func(f *file) bool { return f.surelyIs(m) }):
			c.settled[anyones] = true
		case isFirst && !c.byPathOnly && !slices.ContainsFunc(files, mayBe):
			// It was there when the probes were resolved, and has none of their points.
			c.settled[anyones] = true
		case slices.ContainsFunc(files, func(f *file) bool { return f.mayBe(m) && isProbedIn(p, f, m) }):
			c.settled[own] = true
		case slices.Contains(procfs.All(p.tid), m):
			// Had it gone meanwhile, so would its breakpoints.
			c.settled[own] = true
			c.reportUnprobed(m, namesakes, slices.ContainsFunc(files, mayBe))
		}
	}
}

// isNamesake reports whether the target that stands for f stands for m too.
func (c *codeCheck) isNamesake(p process, f *file, m procfs.Mapping) bool {
	if !c.byPathOnly {
		return f.sharesPathWith(m) || f.ByName && f.sharesNameWith(m)
	}
	if !f.sharesPathWith(m) {
		return false
	}
	theirs, _ := os.Stat(procfs.File(p.tid, "root"))
	ours, _ := os.Stat("/")
	return os.SameFile(theirs, ours)
}

// isProbedIn looks for the file's breakpoints in a process that maps it as like does.
func isProbedIn(p process, f *file, like procfs.Mapping) bool {
	var addresses []uint64
	for _, m := range p.mappings {
		if m.Executable && m.Inode == like.Inode && m.Device == like.Device {
			addresses = append(addresses, f.siteAddresses(m)...)
		}
	}
	return len(addresses) == 0 || procfs.HasCopiedPage(p.tid, addresses)
}

func (c *codeCheck) reportUnprobed(m procfs.Mapping, namesakes []*file, looksAlike bool) {
	why := reason.FileReplaced.Becausef("a traced process runs another %s than the one that is probed", m.Path)
	if looksAlike {
		why = reason.UnknownFile.Becausef("the probes did not reach the %s of a traced process: it runs a snapshot "+
			"of that file, or the original of a copy that overlayfs made", m.Path)
	}
	for _, f := range namesakes {
		c.report.Gap(f.holds, why)
	}
}

// checkMovedText finds a loaded file by its data, which stays where it is.
func (c *codeCheck) checkMovedText(p process, f *file) {
	var data procfs.Mapping
	for _, m := range p.mappings {
		if m.Writable && f.mayBe(m) {
			data = m
		}
	}
	isCovered := func(site *plan.Site) bool {
		return slices.ContainsFunc(p.mappings, func(m procfs.Mapping) bool {
			return m.Executable && m.Inode == data.Inode && site.Offset-m.Offset < m.End-m.Start
		})
	}
	if data.Inode == 0 || !slices.ContainsFunc(f.pages, func(site *plan.Site) bool { return !isCovered(site) }) {
		return
	}
	segments := f.segments()
	if len(segments) == 0 {
		return
	}
	loadBias := bias(data, segments[len(segments)-1])
	isMoved := func(site *plan.Site) bool {
		m, _ := procfs.MappingAt(p.mappings, loadBias+site.Address)
		return f.holds(site) && m.Executable && m.Inode != data.Inode
	}
	if slices.ContainsFunc(f.pages, isMoved) {
		c.report.Gap(isMoved, reason.TextNotInFile.Becausef("a traced process has moved the code of %s to memory "+
			"that is no longer backed by the file, as is done for huge pages; uprobes do not reach it there", f.Path))
	}
}
