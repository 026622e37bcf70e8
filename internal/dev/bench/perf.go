package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// withPerfProbes adds probes to a private file, runs use, and deletes them
// whatever happens. events is a pattern for perf's -e that names them all.
func (b *bench) withPerfProbes(path string, definitions []string, use func(events string)) {
	// perf names the group after the file. A name of our own keeps the deletion
	// away from anyone else's probes.
	name := fmt.Sprintf("bench%d", os.Getpid())
	link := filepath.Join(b.newFolder(), name)
	b.check(os.Link(path, link))
	events := "probe_" + name + ":*"
	defer func() {
		// Not b.run, which refuses to start after an interrupt.
		if messages, err := exec.Command("perf", "probe", "-q", "-d", events).CombinedOutput(); err != nil {
			log.Printf("perf probe -d %s: %v\n%s", events, err, messages)
		}
	}()
	words := []string{"perf", "probe", "--max-probes=100000", "-x", link}
	for _, definition := range definitions {
		words = append(words, "-a", definition)
	}
	b.run(words...)
	use(events)
}
