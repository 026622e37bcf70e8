package addrspace

import (
	"cmp"
	"slices"

	"github.com/cilium/ebpf"

	"utrace/internal/host/procfs"
)

// MappingLog yields the private mappings that any process makes, of code or not.
type MappingLog struct {
	band sideBand
	// names has the programs that processes have run since the log began.
	names map[uint32]string
}

// LoggedMapping is one of them.
type LoggedMapping struct {
	procfs.Mapping
	PID int
	// Name is the process's, or empty if that is not known.
	Name string
}

// LogMappings starts a log, which the caller reads often and closes.
func LogMappings() (*MappingLog, error) {
	l := &MappingLog{band: sideBand{withData: true}, names: map[uint32]string{}}
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, err
	}
	if err := l.band.watch([]int{everyThread}, cpus); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Read returns the wanted mappings since the last call.
func (l *MappingLog) Read(isWanted func(procfs.Mapping) bool) (mappings []LoggedMapping) {
	changes := l.band.appendChanges(nil)
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.time, b.time) })
	for _, c := range changes {
		switch {
		case c.kind == executed:
			l.names[c.pid] = c.name
		case c.kind == exited:
			delete(l.names, c.pid)
		case c.kind == mapped && !c.shared && isWanted(c.mapping):
			name := l.names[c.pid]
			if name == "" {
				name = procfs.Status(int(c.pid))["Name"]
			}
			mappings = append(mappings, LoggedMapping{c.mapping, int(c.pid), name})
		}
	}
	return mappings
}

// Close ends the log.
func (l *MappingLog) Close() { l.band.close() }
