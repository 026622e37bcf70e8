// Package checkup finds out what this kernel and these privileges allow.
package checkup

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/backend/uprobe"
	"utrace/internal/run/process"
)

// Status is the outcome of one check.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Limited Status = "limited" // utrace works, with less
	Failed  Status = "failed"  // nothing can be traced
)

// Finding is one line of the checkup.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"`
}

// judge gives good if err is nil, and otherwise err with the status and advice.
func judge(check string, err error, good string, status Status, advice string) Finding {
	if err == nil {
		return Finding{check, OK, good, ""}
	}
	return Finding{check, status, err.Error(), advice}
}

func either(check string, isGood bool, good, bad, advice string) Finding {
	if isGood {
		return Finding{check, OK, good, ""}
	}
	return Finding{check, Limited, bad, advice}
}

// Run tries each feature; it goes by no version number.
func Run() []Finding {
	var name unix.Utsname
	_ = unix.Uname(&name)
	programs := uprobe.CheckPrograms()
	findings := []Finding{
		{"kernel", OK, "Linux " + unix.ByteSliceToString(name.Release[:]) + " on " +
			unix.ByteSliceToString(name.Machine[:]), ""},
		judge("/proc", process.CheckProc(), "mounted", Failed, ""),
		judge("privileges", programs, "BPF programs load", Failed,
			"list, lines and vars work without; the checks of links need them"),
	}
	if programs != nil {
		return findings
	}
	_, btf := os.Stat("/sys/kernel/btf/vmlinux")
	return slices.Concat(findings, links(), []Finding{
		either("sleepable reads", uprobe.CanSleep(), "pages that the target has not touched can be read",
			"a value on a page that the target has not touched is reported as unreadable",
			"Linux 6.0 can read it, with BTF and without confidentiality lockdown"),
		either("lockdown", uprobe.CanReadKernel(), "does not restrict tracing",
			"programs may not read kernel memory, which thread-locals need",
			"boot with lockdown=integrity instead of confidentiality"),
		either("thread-locals", btf == nil, "the kernel has BTF",
			"without the kernel's BTF, thread-local variables cannot be read",
			"use a kernel with CONFIG_DEBUG_INFO_BTF"),
		either("other users", uprobe.HasCapability(unix.CAP_SYS_PTRACE), "-p can open the files of any process",
			"-p can open the files of this user's processes only",
			"add cap_sys_ptrace and cap_dac_read_search, or run as root"),
		ptraceScope(),
	}, kernelFaults())
}

func links() []Finding {
	multi, perf := uprobe.CheckMultiLinks(), uprobe.CheckPerfLinks()
	severity := Limited
	if multi != nil && perf != nil {
		severity = Failed
	}
	perfAdvice := "only --attach=perf needs them"
	if multi != nil {
		perfAdvice = "this kernel has no other kind, so see to this first"
	}
	return []Finding{
		judge("multi links", multi, "one link sets all probes of a file", severity,
			"perf links serve instead, and take up to 0.1 s each to detach: name few probes, or use Linux 6.10"),
		judge("perf links", perf, "one link per probe", severity, perfAdvice),
	}
}

func ptraceScope() Finding {
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	scope := strings.TrimSpace(string(text))
	return either("ptrace", scope != "3" && (scope != "2" || uprobe.HasCapability(unix.CAP_SYS_PTRACE)),
		"a command's children can be followed without patching other processes",
		"Yama refuses ptrace, so a command's children are followed with probes in every process",
		"use -i, or set kernel.yama.ptrace_scope to 1")
}
