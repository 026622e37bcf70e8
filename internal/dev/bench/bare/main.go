// Command bare is the floor that the benchmarks compare with. It attaches an
// empty BPF program to file offsets, runs a command and detaches. The probes
// reach every process that maps the file, so give it only a private copy.
//
//	bare FILE OFFSET[,OFFSET...] COMMAND [ARGUMENT...]
package main

import (
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: bare FILE OFFSET[,OFFSET...] COMMAND [ARGUMENT...]")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(path, offsets string, words []string) error {
	var options link.UprobeMultiOptions
	for text := range strings.SplitSeq(offsets, ",") {
		offset, err := strconv.ParseUint(text, 0, 64)
		if err != nil {
			return err
		}
		options.Addresses = append(options.Addresses, offset)
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type:         ebpf.Kprobe,
		AttachType:   ebpf.AttachTraceUprobeMulti,
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	if err != nil {
		return err
	}
	defer program.Close()
	file, err := link.OpenExecutable(path)
	if err != nil {
		return err
	}
	probes, err := file.UprobeMulti(nil, program, &options)
	if err != nil {
		return err
	}
	defer probes.Close()
	command := exec.Command(words[0], words[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}
