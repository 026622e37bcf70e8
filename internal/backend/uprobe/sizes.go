package uprobe

import (
	"cmp"
	"fmt"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
)

const (
	// Preallocating a megabyte takes about half a millisecond, so each table
	// gets a budget in bytes and as many entries as fit.
	tableBudget  = 8 << 20
	shardsBudget = 32 << 20
	// entryOverhead is roughly what the kernel adds to an entry of a hash map.
	entryOverhead = 64
	cacheLine     = 64

	recordSize = int(unsafe.Offsetof(sampleRecord{}.Values))
	keySize    = int(unsafe.Sizeof(sampleKey{}))
	tallySize  = int(unsafe.Sizeof(sampleTally{}))
)

// sizeSlots sets up the scratch space in which hits do their work, and returns
// the number of slots that each CPU has.
func (t *sampling) sizeSlots(b *blueprint) (slotsPerCPU int) {
	readLimit := max(t.options.StringLength+2, commSize, bytesPerTurn)
	slotSize := roundUp(recordSize+t.tables.valuesSize+fieldHeaderSize+readLimit, cacheLine)
	slotsPerCPU = entriesFor((slotSize+int(unsafe.Sizeof(sampleMachine{})))*b.cpus, 8, 128)
	if t.options.Stacks != backend.NoStacks {
		slotsPerCPU = min(slotsPerCPU, maxStackSlots)
	}
	b.settings[sampleVarReadLimit] = uint32(readLimit)
	b.settings[sampleVarSlotsPerCpu] = uint32(slotsPerCPU)
	b.Maps[sampleMapRecords].ValueSize = uint32(slotSize)
	b.resize(sampleMapRecords, b.cpus*slotsPerCPU)
	b.resize(sampleMapMachines, b.cpus*slotsPerCPU)
	return slotsPerCPU
}

func (t *sampling) sizeRing(b *blueprint) {
	size := os.Getpagesize()
	if usesRing(t.options) {
		// The kernel wants a power of two, and a record has to fit.
		size = 1 << bits.Len(uint(max(t.options.Buffer, size, 2*t.largestRecord())-1))
		b.settings[sampleVarWakeAt] = uint64(size / wakeDivisor)
	}
	b.resize(sampleMapRing, size)
}

func (t *sampling) largestRecord() int {
	size := envelopeSize + keySize + t.tables.shownSize
	if t.options.Stacks != backend.NoStacks {
		size = max(size, largestStackRecord)
	}
	return unix.BPF_RINGBUF_HDR_SZ + size
}

func (t *sampling) sizeTallies(b *blueprint) error {
	var flags sampleActionFlag
	for _, eventFlags := range t.tables.flags[:t.planEvents] {
		flags |= eventFlags
	}
	groups := 0
	if flags&sampleActionFlagACTION_GROUP != 0 {
		groupSize := keySize + t.tables.shownSize + tallySize + entryOverhead
		groups = cmp.Or(t.options.Groups, entriesFor(groupSize, 1<<10, 1<<15))
		if most := backend.MaxGroupsMemory / groupSize; groups > most {
			return fmt.Errorf("--groups: with these values the limit is %d", most)
		}
	}
	b.Maps[sampleMapGroups].KeySize = uint32(keySize + t.tables.shownSize)
	b.resize(sampleMapGroups, groups)
	if flags&(sampleActionFlagACTION_TIME|sampleActionFlagACTION_MEASURE) != 0 {
		const perEvent, perGroup = 128, 4
		b.resize(sampleMapBuckets, min(1<<13+perEvent*t.planEvents, 1<<20)+perGroup*groups)
	}
	b.resize(sampleMapTallies, t.counters.shards*len(t.events))
	return nil
}

// sizeCallTables sizes what is kept while a call is in progress.
func (t *sampling) sizeCallTables(b *blueprint) {
	// Each CPU keeps a stock of entries from an LRU map to itself.
	stock := 256 * b.cpus
	b.resize(sampleMapTurnovers, t.counters.shards)
	if t.tables.hasLoops {
		b.resize(sampleMapLooping, stock+1<<12)
	}
	if t.tables.uses(sampleOpOP_AT_ENTRY) {
		b.resize(sampleMapEntries, stock+1<<13)
	}
	frameSize := recordSize + t.tables.shownSize
	b.Maps[sampleMapFrames].ValueSize = uint32(frameSize)
	if t.tables.pairsCalls {
		b.resize(sampleMapFrames, stock+entriesFor(frameSize+entryOverhead, 1<<11, 1<<16))
		b.resize(sampleMapStrands, stock+1<<13)
		b.resize(sampleMapOpenSpans, stock+1<<13)
	}
}

func entriesFor(entrySize, least, most int) int {
	return min(max(tableBudget/entrySize, least), most)
}
