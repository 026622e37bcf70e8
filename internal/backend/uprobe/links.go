package uprobe

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/reason"
)

const (
	// cookieAnyone is COOKIE_ANYONE of bpf/scope.h.
	cookieAnyone = 1 << 63
	// detachableBatches is how finely a run can shed its hottest probes.
	detachableBatches = 128
	// errNotSupported is the kernel's own ENOTSUPP, for an instruction it refuses.
	errNotSupported = unix.Errno(524)
)

// batch is the probes that one link attaches.
type batch struct {
	probes []int
	// detached says why the batch is no longer attached, if it is not.
	detached reason.Reason
}

// Attachment is the links to one process, or to all.
type Attachment struct {
	tracer *Tracer
	links  map[*batch][]int
}

func (t *Tracer) batchProbes() {
	size := len(t.probes)
	if t.options.Link == backend.PerfLinks {
		size = 1
	} else if t.options.Detachable {
		size = size/detachableBatches + 1
	}
	for _, atReturn := range []bool{false, true} {
		var last *batch
		for number, p := range t.probes {
			if p.atReturn != atReturn {
				continue
			}
			if last == nil || len(last.probes) == size || t.probes[last.probes[0]].file != p.file {
				last = &batch{}
				t.batches = append(t.batches, last)
			}
			last.probes = append(last.probes, number)
		}
	}
}

// Attach sets the probes in one process, or in all if pid is 0. A probe that
// the kernel refuses is reported with its event, and does not stop the others.
func (t *Tracer) Attach(pid int) (backend.Attachment, error) {
	attachment, err := t.attach(pid, false)
	if err != nil {
		return nil, err
	}
	return attachment, nil
}

func (t *Tracer) attach(pid int, stubs bool) (*Attachment, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	attachment := &Attachment{tracer: t, links: map[*batch][]int{}}
	t.attachments[attachment] = struct{}{}
	for _, b := range t.batches {
		if b.detached.IsSet() || (t.probes[b.probes[0]].file == t.stubs.file) != stubs {
			continue
		}
		probes := slices.DeleteFunc(slices.Clone(b.probes), func(number int) bool { return t.refused[number] != "" })
		if err := t.link(attachment, b, probes, pid); err != nil {
			t.release(attachment)
			return nil, explainAttach(err, t.probes[b.probes[0]].file.Path)
		}
	}
	return attachment, nil
}

// link halves its probes until it finds those that the kernel refuses, since
// the kernel does not name them.
func (t *Tracer) link(attachment *Attachment, b *batch, probes []int, pid int) error {
	if len(probes) == 0 {
		return nil
	}
	descriptor, err := t.createLink(probes, pid)
	if errors.Is(err, unix.EMFILE) {
		t.closer.wait(nil)
		descriptor, err = t.createLink(probes, pid)
	}
	refused := refusal(err)
	switch {
	case err == nil:
		attachment.links[b] = append(attachment.links[b], descriptor)
	case refused == "":
		return err
	case len(probes) == 1:
		t.refused[probes[0]] = refused
	default:
		if err := t.link(attachment, b, probes[:len(probes)/2], pid); err != nil {
			return err
		}
		return t.link(attachment, b, probes[len(probes)/2:], pid)
	}
	return nil
}

func (t *Tracer) createLink(probes []int, pid int) (int, error) {
	first := t.probes[probes[0]]
	request := linkRequest{path: fmt.Sprint("/proc/self/fd/", first.file.Descriptor.Fd()), atReturn: first.atReturn}
	var anyone uint64
	if first.file == t.stubs.file {
		anyone = cookieAnyone
	}
	for _, number := range probes {
		request.offsets = append(request.offsets, t.probes[number].offset)
		request.semaphores = append(request.semaphores, t.probes[number].semaphore)
		request.cookies = append(request.cookies, anyone|uint64(number))
	}
	if t.options.Link == backend.PerfLinks {
		return request.createPerf(t.objects.Programs[sampleProgOnHit], pid)
	}
	return request.createMulti(t.objects.Programs[sampleProgOnHit], pid)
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
func (a *Attachment) Release() {
	a.tracer.mutex.Lock()
	defer a.tracer.mutex.Unlock()
	a.tracer.release(a)
}

// DetachFile removes a file's probes for good, and makes their events partial
// for that reason. It returns once they are gone from the kernel.
func (t *Tracer) DetachFile(file *plan.File, why reason.Reason) {
	t.mutex.Lock()
	for _, b := range t.batches {
		if !b.detached.IsSet() && t.probes[b.probes[0]].file == file {
			t.detach(b, why)
		}
	}
	t.mutex.Unlock()
	t.AwaitReleased()
}

func (t *Tracer) detach(b *batch, why reason.Reason) {
	b.detached = why
	keeps := func(s int32) bool { return t.sites[s].Role == plan.Keep }
	if slices.ContainsFunc(b.probes, func(p int) bool { return slices.ContainsFunc(t.probes[p].sites, keeps) }) {
		_ = t.objects.Variables[sampleVarKeepsEntries].Set(uint32(0)) // fails only for a wrong size
	}
	for attachment := range t.attachments {
		t.closer.close(attachment.links[b])
		delete(attachment.links, b)
	}
}

// AwaitReleased returns when the released links are gone from the kernel.
func (t *Tracer) AwaitReleased() { t.closer.wait(nil) }

func (t *Tracer) release(attachment *Attachment) {
	for _, links := range attachment.links {
		t.closer.close(links)
	}
	clear(attachment.links)
	delete(t.attachments, attachment)
}
