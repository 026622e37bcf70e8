// Package symbols names the addresses among a run's values: function pointers,
// and whatever has the type symbol.
package symbols

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/result"
	"utrace/internal/stacks/addrspace"
)

const (
	// drainInterval keeps the kernel's reports of mappings from overflowing.
	drainInterval = 25 * time.Millisecond
	maxRemembered = 1 << 16
)

// AreNeeded reports whether a plan shows any address by its name.
func AreNeeded(p *plan.Plan) bool {
	for _, event := range p.Events {
		for i := range event.Sites {
			if slices.ContainsFunc(event.Sites[i].Values, isSymbolic) {
				return true
			}
		}
	}
	return false
}

func isSymbolic(v fetch.Value) bool {
	return v.Format.NamesAddress() || slices.ContainsFunc(v.Members, isSymbolic)
}

// Namer is a back end whose addresses have names. One that lies in no file stays a number.
type Namer struct {
	backend.Backend

	mutex   sync.Mutex
	history *addrspace.History
	files   files
	// probed holds the inodes of the plan's files.
	probed map[uint64]bool
	// traced and counted remember names. Those of groups hold for the whole run,
	// so that its intervals add up.
	traced  map[addressInSpace]string
	counted map[addressInProcess]string

	stop, stopped chan struct{}
}

type addressInSpace struct {
	space   *addrspace.Space
	address uint64
}

type addressInProcess struct {
	pid     uint32
	address uint64
}

// Name takes over a back end that is not attached yet. If it fails, the back end
// stays the caller's.
func Name(source backend.Backend, p *plan.Plan, options backend.Options, processes addrspace.Scope) (*Namer, error) {
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, err
	}
	history, err := addrspace.Watch(processes, cpus)
	if err != nil {
		return nil, err
	}
	n := &Namer{
		Backend: source, history: history, files: newFiles(options.DebugDirs, options.NoDemangle),
		traced: map[addressInSpace]string{}, counted: map[addressInProcess]string{},
		probed: map[uint64]bool{}, stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	for _, file := range p.Files {
		n.probed[file.Opened.Sys().(*syscall.Stat_t).Ino] = true
	}
	if options.Stream {
		close(n.stopped) // ReadHits keeps the history in step with the hits
	} else {
		history.KeepPast()
		go n.drain()
	}
	return n, nil
}

func (n *Namer) drain() {
	defer close(n.stopped)
	for ticks := time.Tick(drainInterval); ; {
		select {
		case <-n.stop:
			return
		case <-ticks:
			n.idle()
		}
	}
}

func (n *Namer) idle() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.history.Idle()
}

// ReadHits names each address by what was mapped at the time of its hit.
func (n *Namer) ReadHits(each func(*result.Hit) bool) {
	drained := true
	n.Backend.ReadHits(func(hit *result.Hit) bool {
		n.mutex.Lock()
		eachAddress(hit.Values, func(v *result.Value) { v.Enumerator = n.nameAt(v, max(hit.Time, hit.End)) })
		n.mutex.Unlock()
		drained = each(hit)
		return drained
	})
	if drained {
		n.idle()
	}
}

func (n *Namer) nameAt(v *result.Value, time uint64) string {
	space := n.history.At(v.Process, time)
	if space.Partial {
		space = n.history.Reread(v.Process)
	}
	name, known := n.traced[addressInSpace{space, v.Bits}]
	if !known {
		if len(n.traced) == maxRemembered {
			clear(n.traced)
		}
		name = n.nameIn(space, v)
		n.traced[addressInSpace{space, v.Bits}] = name
	}
	return name
}

// Snapshot joins the groups of different processes whose addresses have one name.
func (n *Namer) Snapshot() (*result.Snapshot, error) {
	snapshot, err := n.Backend.Snapshot()
	if err != nil {
		return nil, err
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for i := range snapshot.Events {
		groups := slices.Clone(snapshot.Events[i].Groups)
		for j := range groups {
			groups[j].Values = result.CloneValues(groups[j].Values)
			eachAddress(groups[j].Values, func(v *result.Value) { v.Enumerator = n.nameEver(v) })
		}
		snapshot.Events[i].Groups = result.MergeGroups(groups)
	}
	return snapshot, nil
}

// nameEver gives no name if the process has had two different things at the address.
func (n *Namer) nameEver(v *result.Value) string {
	name, known := n.counted[addressInProcess{v.Process, v.Bits}]
	if known {
		return name
	}
	spaces := n.history.EverOf(v.Process)
	if slices.ContainsFunc(spaces, n.isProbed) {
		// Others cannot have had the hit, such as that of a command before its exec.
		spaces = slices.DeleteFunc(spaces, func(space *addrspace.Space) bool { return !n.isProbed(space) })
	}
	for _, space := range spaces {
		found := n.nameIn(space, v)
		if found != "" && name != "" && found != name {
			name = ""
			break
		}
		name = max(name, found)
	}
	n.counted[addressInProcess{v.Process, v.Bits}] = name
	return name
}

func (n *Namer) isProbed(space *addrspace.Space) bool {
	for code := range space.Mappings() {
		if n.probed[code.Inode] {
			return true
		}
	}
	return false
}

// nameIn looks at every file, since only the mappings of code are known, and data lies beside them.
func (n *Namer) nameIn(space *addrspace.Space, v *result.Value) string {
	if code := space.Find(v.Bits); code != nil {
		return n.files.name(n.history.Open(v.Process, code), code, v.Bits)
	}
	for code := range space.Mappings() {
		if name := n.files.name(n.history.Open(v.Process, code), code, v.Bits); name != "" {
			return name
		}
	}
	return ""
}

func eachAddress(values []result.Value, visit func(*result.Value)) {
	for i := range values {
		if values[i].Process != 0 {
			visit(&values[i])
		}
		eachAddress(values[i].Members, visit)
	}
}

// Close closes the back end too.
func (n *Namer) Close(progress func(closed, total int)) {
	close(n.stop)
	<-n.stopped
	n.Backend.Close(progress)
	n.files.finder.Close()
	n.history.Close()
}
