package uprobe

import (
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf/btf"

	"utrace/internal/plan"
)

func TestKernelNumbersRolesAsPlansDo(t *testing.T) {
	spec, err := loadSample()
	if err != nil {
		t.Fatal(err)
	}
	var kernel *btf.Enum
	if err := spec.Types.TypeByName("role", &kernel); err != nil {
		t.Fatal(err)
	}
	var want []btf.EnumValue
	for number := range plan.RoleCount {
		name := strings.ToUpper(strings.ReplaceAll(plan.Role(number).String(), "-", "_"))
		want = append(want, btf.EnumValue{Name: "ROLE_" + name, Value: uint64(number)})
	}
	if !slices.Equal(kernel.Values, want) {
		t.Errorf("bpf/work.h has %v; want %v", kernel.Values, want)
	}
}
