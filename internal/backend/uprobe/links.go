package uprobe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/reason"
)

const (
	// cookieAnyone is COOKIE_ANYONE of bpf/scope.h.
	cookieAnyone = 1 << 63
	// detachableBatches keeps links small in a run that may have to replace some.
	detachableBatches = 128
	// errNotSupported is the kernel's own ENOTSUPP, for an instruction it refuses.
	errNotSupported = unix.Errno(524)
)

// batch is the probes that one link attaches.
type batch struct {
	probes []int
	// detached says why the batch is no longer attached, if it is not.
	detached reason.Reason
	// generation counts the times that its links were replaced.
	generation uint64
}

// linker makes and closes the links, and knows which probes are missing.
type linker struct {
	*catalog
	objects    *ebpf.Collection
	kind       backend.LinkKind
	closer     closer
	detachable bool
	// replaced has a channel for each link that is closing since the last shedding.
	replaced []<-chan struct{}

	// mutex guards the fields below.
	mutex       sync.Mutex
	batches     []*batch
	attachments map[*attachment]struct{}
	// refused says, by probe, why the kernel would not attach it.
	refused map[int]string
}

func newLinker(c *catalog, objects *ebpf.Collection, options backend.Options) *linker {
	l := &linker{
		catalog: c, objects: objects, kind: options.Link, detachable: options.Detachable,
		attachments: map[*attachment]struct{}{}, refused: map[int]string{},
	}
	l.batchProbes()
	return l
}

// attachment is the links to one process, or to all.
type attachment struct {
	linker  *linker
	program *ebpf.Program
	links   map[*batch][]int
	pid     int
	// pidfd is -1 but in a run that may link to the process again.
	pidfd int
}

func (l *linker) batchProbes() {
	size := len(l.probes)
	if l.kind == backend.PerfLinks {
		size = 1
	} else if l.detachable {
		size = size/detachableBatches + 1
	}
	for _, atReturn := range []bool{false, true} {
		var last *batch
		for number, p := range l.probes {
			if p.atReturn != atReturn {
				continue
			}
			if last == nil || len(last.probes) == size || l.probes[last.probes[0]].file != p.file {
				last = &batch{}
				l.batches = append(l.batches, last)
			}
			last.probes = append(last.probes, number)
		}
	}
}

// Attach sets the probes in one process, or in all if pid is 0. A probe that
// the kernel refuses is reported with its event, and does not stop the others.
func (l *linker) Attach(pid int) (backend.Attachment, error) {
	a, err := l.attach(pid, false)
	if err != nil {
		return nil, err
	}
	return a, nil
}

// AttachFile is Attach for one file.
func (l *linker) AttachFile(pid int, file *plan.File) (backend.FileAttachment, error) {
	a, err := l.attachWith(l.objects, pid, func(b *batch) bool { return l.probes[b.probes[0]].file == file })
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (l *linker) attach(pid int, stubs bool) (*attachment, error) {
	return l.attachWith(l.objects, pid, func(b *batch) bool { return l.isStub(b.probes[0]) == stubs })
}

func (l *linker) attachWith(objects *ebpf.Collection, pid int, isWanted func(*batch) bool) (*attachment, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	a := &attachment{linker: l, program: objects.Programs[sampleProgOnHit], links: map[*batch][]int{}, pid: pid, pidfd: -1}
	if l.detachable && pid != backend.AllProcesses {
		// This fails for a process that has ended, and then so does linking.
		if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
			a.pidfd = pidfd
		}
	}
	l.attachments[a] = struct{}{}
	for _, b := range l.batches {
		if b.detached.IsSet() || !isWanted(b) {
			continue
		}
		if err := l.linkBatch(a, b); err != nil {
			l.release(a)
			return nil, explainAttach(err, l.probes[b.probes[0]].file.Path)
		}
	}
	return a, nil
}

func (l *linker) linkBatch(a *attachment, b *batch) error {
	isRefused := func(number int) bool { return l.refused[number] != "" }
	return l.link(a, b, slices.DeleteFunc(slices.Clone(b.probes), isRefused))
}

// link halves its probes until it finds those that the kernel refuses, since
// the kernel does not name them.
func (l *linker) link(a *attachment, b *batch, probes []int) error {
	if len(probes) == 0 {
		return nil
	}
	descriptor, err := l.createLink(a, b, probes)
	if errors.Is(err, unix.EMFILE) {
		l.closer.wait(nil)
		descriptor, err = l.createLink(a, b, probes)
	}
	refused := refusal(err)
	switch {
	case err == nil:
		a.links[b] = append(a.links[b], descriptor)
	case refused == "":
		return err
	case len(probes) == 1:
		l.refused[probes[0]] = refused
	default:
		if err := l.link(a, b, probes[:len(probes)/2]); err != nil {
			return err
		}
		return l.link(a, b, probes[len(probes)/2:])
	}
	return nil
}

func (l *linker) createLink(a *attachment, b *batch, probes []int) (int, error) {
	first := l.probes[probes[0]]
	request := linkRequest{path: fmt.Sprint("/proc/self/fd/", first.file.Descriptor.Fd()), atReturn: first.atReturn}
	marks := b.generation * cookieGeneration
	if first.file == l.stubFile {
		marks |= cookieAnyone
	}
	for _, number := range probes {
		request.offsets = append(request.offsets, l.probes[number].offset)
		request.semaphores = append(request.semaphores, l.probes[number].semaphore)
		request.cookies = append(request.cookies, marks|uint64(number))
	}
	if l.kind == backend.PerfLinks {
		return request.createPerf(a.program, a.pid)
	}
	return request.createMulti(a.program, a.pid)
}

// refusal explains an error that is about one probe, and is "" for any other.
func refusal(err error) string {
	switch {
	case errors.Is(err, errNotSupported), errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.ENOEXEC):
		return "the kernel refuses to probe this instruction"
	case errors.Is(err, unix.EINVAL):
		return "the kernel refuses this instruction, or another tracer uses it with a different semaphore"
	}
	return ""
}

func explainAttach(err error, path string) error {
	switch {
	case errors.Is(err, unix.EMFILE):
		return errors.New("out of file descriptors: each link takes one; raise 'ulimit -n'")
	case errors.Is(err, unix.EIO):
		return fmt.Errorf("cannot probe %s: its file system does not support uprobes", path)
	}
	return fmt.Errorf("cannot probe %s: %w", path, err)
}

// Release closes the links, in the background.
func (a *attachment) Release() { a.Drop() }

// Drop is Release, with a channel that is closed when the links are.
func (a *attachment) Drop() <-chan struct{} {
	a.linker.mutex.Lock()
	defer a.linker.mutex.Unlock()
	return a.linker.release(a)
}

// DetachFile removes a file's probes for good, and makes their events partial
// for that reason. It returns once they are gone from the kernel.
func (l *linker) DetachFile(file *plan.File, why reason.Reason) {
	l.mutex.Lock()
	for _, b := range l.batches {
		if !b.detached.IsSet() && l.probes[b.probes[0]].file == file {
			l.detach(b, why)
		}
	}
	l.mutex.Unlock()
	l.AwaitReleased()
}

func (l *linker) detach(b *batch, why reason.Reason) {
	b.detached = why
	for s := range l.sitesOf(b.probes...) {
		if s.Role == plan.Keep {
			_ = l.objects.Variables[sampleVarKeepsEntries].Set(uint32(0)) // fails only for a wrong size
			break
		}
	}
	for a := range l.attachments {
		l.closer.close(a.links[b])
		delete(a.links, b)
	}
}

// AwaitReleased returns when the released links are gone from the kernel.
func (l *linker) AwaitReleased() { l.closer.wait(nil) }

func (l *linker) release(a *attachment) <-chan struct{} {
	links := slices.Concat(slices.Collect(maps.Values(a.links))...)
	clear(a.links)
	delete(l.attachments, a)
	if a.pidfd >= 0 {
		_ = unix.Close(a.pidfd)
		a.pidfd = -1
	}
	return l.closer.close(links)
}

func (l *linker) releaseAll() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for a := range l.attachments {
		l.release(a)
	}
	l.batches = nil
}
