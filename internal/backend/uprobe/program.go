package uprobe

import (
	"fmt"
	"maps"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe/prune"
	"utrace/internal/result"
)

// program is the BPF program of a run: counting, or sampling.
type program interface {
	// name tells the programs apart in the cache of costs.
	name() string
	// spec is the compiled object.
	spec() (*ebpf.CollectionSpec, error)
	// bytesPerShard is what it keeps for each shard of the counters.
	bytesPerShard() int
	// configure sizes its maps and chooses its settings.
	configure(*blueprint) error
	// open takes the maps that the kernel has made.
	open(*ebpf.Collection) error
	// addResults adds what it knows beyond the hits of each probe.
	addResults(events []result.Event) error
	// settle waits, after the run has stopped, for the hits that had begun.
	settle() error
	close()
}

// counting is bpf/count.c, which does nothing but count the hits of each probe.
type counting struct{}

func (counting) name() string                        { return "counting" }
func (counting) spec() (*ebpf.CollectionSpec, error) { return loadCount() }
func (counting) bytesPerShard() int                  { return 0 }
func (counting) configure(*blueprint) error          { return nil }
func (counting) open(*ebpf.Collection) error         { return nil }
func (counting) addResults([]result.Event) error     { return nil }
func (counting) settle() error                       { return nil }
func (counting) close()                              {}

// blueprint is a BPF object that is being fitted to a run.
type blueprint struct {
	*ebpf.CollectionSpec
	// settings are its constants, by name.
	settings map[string]any
	// cpus is the number that the machine may have.
	cpus int
}

func newBlueprint(p program) (*blueprint, error) {
	spec, err := p.spec()
	if err != nil {
		return nil, err
	}
	for _, program := range spec.Programs {
		program.KernelVersion = anyKernelVersion
	}
	cpus, err := ebpf.PossibleCPU()
	return &blueprint{spec, map[string]any{}, cpus}, err
}

func (b *blueprint) resize(name string, entries int) {
	b.Maps[name].MaxEntries = uint32(max(entries, 1))
}

func (b *blueprint) load(link backend.LinkKind) (*ebpf.Collection, error) {
	for name, value := range b.settings {
		if err := b.Variables[name].Set(value); err != nil {
			return nil, err
		}
	}
	if link == backend.MultiLinks {
		b.Programs[sampleProgOnHit].AttachType = ebpf.AttachTraceUprobeMulti
	}
	// This level keeps the verifier's verdict. Without it, a refused program is
	// verified again with a log of every step, which can take minutes.
	options := ebpf.CollectionOptions{Programs: ebpf.ProgramOptions{LogLevel: ebpf.LogLevelStats}}
	objects, err := ebpf.NewCollectionWithOptions(b.pruned(), options)
	if err != nil {
		return nil, fmt.Errorf("the kernel refused the BPF program: %w", err)
	}
	return objects, nil
}

// pruned leaves the blueprint whole, since it may be loaded again with other settings.
func (b *blueprint) pruned() *ebpf.CollectionSpec {
	settings := prune.Settings{}
	for name, variable := range b.Variables {
		// The code behind that one is there for the kernel to see: see bpf/sample.c.
		if variable.SectionName == prune.Section && name != sampleVarNever {
			settings[uint64(variable.Offset)] = variable.Value
		}
	}
	spec, program := *b.CollectionSpec, *b.Programs[sampleProgOnHit]
	program.Instructions = prune.Program(program.Instructions, settings)
	spec.Programs = maps.Clone(spec.Programs)
	spec.Programs[sampleProgOnHit] = &program
	return &spec
}
