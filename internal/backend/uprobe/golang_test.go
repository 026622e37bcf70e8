package uprobe

import (
	"testing"
	"unsafe"

	"utrace/internal/backend/gowalk"
)

// Both sides number their ops and statuses in order, so one that is added to only one shifts the last.
func TestGoOpsAgreeWithTheKernel(t *testing.T) {
	if uint32(gowalk.IPGroup) != uint32(sampleGoCodeGO_IP_GROUP) ||
		uint32(gowalk.Unfinished) != uint32(sampleGoStatusGO_UNFINISHED) ||
		unsafe.Sizeof(gowalk.Op{}) != unsafe.Sizeof(sampleGoOp{}) {
		t.Error("package gowalk and bpf/golang_walk.h differ")
	}
}
