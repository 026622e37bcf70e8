package uprobe

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/reason"
)

// A link cannot give up single probes, and a link for each would take seconds to
// close. So to shed a few, their link is replaced, as bpf/relink.h describes.

// cookieGeneration is COOKIE_GENERATION of bpf/relink.h.
const cookieGeneration = 1 << 32

func configureRelinking(b *blueprint, options backend.Options) {
	if !options.Detachable || options.Link == backend.PerfLinks {
		return
	}
	// A mark has to last only from one link's turn in a hit to the next's.
	const marksPerCPU = 1024
	b.settings[sampleVarMayRelink] = uint32(1)
	b.resize(sampleMapNewerHits, marksPerCPU*(b.cpus+1))
}

func (l *linker) attachedProbes() (probes []int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, b := range l.batches {
		if !b.detached.IsSet() {
			probes = append(probes, b.probes...)
		}
	}
	return probes
}

// detachProbes removes those probes for good, and no others.
func (l *linker) detachProbes(probes []int, why reason.Reason) {
	// A link stands back only for the one that has replaced it directly.
	for _, closed := range l.replaced {
		<-closed
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.replaced = nil
	goes := map[int]bool{}
	for _, number := range probes {
		goes[number] = true
	}
	for _, b := range l.batches {
		going := slices.DeleteFunc(slices.Clone(b.probes), func(number int) bool { return !goes[number] })
		if len(going) == 0 || b.detached.IsSet() {
			continue
		}
		if len(going) == len(b.probes) {
			l.detach(b, why)
			continue
		}
		gone := &batch{probes: going}
		l.batches = append(l.batches, gone)
		l.detach(gone, why)
		b.probes = slices.DeleteFunc(b.probes, func(number int) bool { return goes[number] })
		if err := l.relink(b); err != nil {
			l.detach(b, why)
		}
	}
}

// relink replaces the links of a batch that has lost probes.
func (l *linker) relink(b *batch) error {
	if err := l.objects.Variables[sampleVarRelinked].Set(uint32(1)); err != nil {
		return err
	}
	b.generation++
	for a := range l.attachments {
		old, linked := a.links[b]
		if !linked {
			continue
		}
		delete(a.links, b)
		var err error
		if !a.hasEnded() {
			err = l.linkBatch(a, b)
		}
		l.replaced = append(l.replaced, l.closer.close(old))
		if err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// hasEnded reports whether the attachment's pid may be another process's by now.
func (a *attachment) hasEnded() bool {
	return a.pidfd >= 0 && errors.Is(unix.PidfdSendSignal(a.pidfd, 0, nil, 0), unix.ESRCH)
}
