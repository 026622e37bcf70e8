package main

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"

	"utrace/internal/dev/fixture"
)

func init() {
	benchmarks["many-tasks"] = manyTasks
	benchmarks["many-pids"] = manyPIDs
}

var crowdProgram = fixture.Program{Sources: []string{"follow/crowd.c"}, Flags: []string{"-O2", "-pthread"}}

// manyTasks follows a command whose children or threads each hit one probe.
func manyTasks(b *bench) {
	crowd := b.build(crowdProgram)
	measure := func(order string, tasks, hitsEach int) (alone, traced sample) {
		command := []string{crowd, order, strconv.Itoa(tasks)}
		alone = b.medianRun(3, command...)
		stat := []string{b.utrace, "stat", "-x,", "-o", "-", "-e", "crowd:arrive", "--"}
		traced = b.medianRun(3, append(stat, command...)...)
		if !strings.Contains(traced.stdout, fmt.Sprintf("\n%d,", tasks*hitsEach)) {
			b.failf("%d hits were not counted:\n%s", tasks*hitsEach, traced.stdout)
		}
		return alone, traced
	}
	alone, traced := measure("children", 3_000, 2)
	b.atMost("3,000 live children, traced / untraced", ratio(traced.wall, alone.wall), 3, "x")
	alone, traced = measure("threads", 10_000, 2)
	b.atMost("10,000 live threads, traced / untraced", ratio(traced.wall, alone.wall), 3, "x")
	const forks = 1_000
	alone, traced = measure("forks", forks, 1)
	b.figure("added to each child that gets a link", milliseconds(traced.wall-alone.wall)/forks, "ms")
}

// manyPIDs attaches to idle processes, and detaches at once.
func manyPIDs(b *bench) {
	crowd := b.build(crowdProgram)
	measure := func(processes int) sample {
		parent := b.command("sh", "-c", `exec 3<&0; for i in $(seq "$1"); do "$0" wait 0 <&3 & done; wait`,
			crowd, strconv.Itoa(processes))
		input, err := parent.StdinPipe()
		b.check(err)
		output, err := parent.StdoutPipe()
		b.check(err)
		b.check(parent.Start())
		lines := bufio.NewScanner(output)
		defer func() {
			_ = input.Close()
			for lines.Scan() {
			}
			_ = parent.Wait()
		}()
		var pids []string
		for len(pids) < processes && lines.Scan() {
			pids = append(pids, strings.TrimPrefix(lines.Text(), "waiting 0 in "))
		}
		return b.medianRun(5, b.utrace, "stat", "-e", "crowd:arrive", "-p", strings.Join(pids, ","), "--", "true")
	}
	few, many := measure(100), measure(1_000)
	b.figure("-p with 100 pids", milliseconds(few.wall), "ms")
	b.atMost("-p with 1,000 pids / with 100", ratio(many.wall, few.wall), 12, "x")
}
