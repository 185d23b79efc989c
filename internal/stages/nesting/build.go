package nesting

import (
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Build writes an array's validity and list offsets from a stretch of levels.
// The caller has tallied the stretch, so the slots fit their buffers.
var Build = kernel.Stage[BuildJob]{Kernel: "nesting_build", Threads: threads, Host: build}

// BuildJob is one page's part of one array.
type BuildJob struct {
	Levels   Levels
	Rules    kernel.Ptr[Rule]   // the row for the array's depth, and for a list the next too
	Validity kernel.Ptr[uint32] // zeroed; or nil
	Offsets  Offsets            // nil unless the array is a list
	Status   kernel.Ptr[pages.Code]

	Slot, Child uint64 // the stretch's first slot in the array, and in a list's child
	From, To    uint32 // levels
	Def         uint32 // a slot is valid from this level up

	Last      bool // also write the offset that ends the last list
	FixedSize bool // no valid list may be empty
	MapKey    bool // no slot may be null
}

// Offsets is a buffer of Arrow offsets.
type Offsets struct {
	Data  kernel.Ptr[byte]
	Large bool // 64 bits each, not 32
}

func (o Offsets) set(i, offset uint64) {
	if o.Large {
		*kernel.Ptr[uint64](o.Data).Add(int64(i)).Get() = offset
	} else {
		*kernel.Ptr[uint32](o.Data).Add(int64(i)).Get() = uint32(offset)
	}
}

// builder is the progress of a job.
type builder struct {
	job               *BuildJob
	levels            levels
	rules, childRules []Rule
	validity          bitWriter
	level             int
	slot, child       uint64
}

func build(job *BuildJob) {
	stride := int(job.Levels.MaxDef) + 1
	b := builder{
		job: job, levels: job.Levels.first(job.To), rules: job.Rules.Slice(stride),
		validity: bitWriter{words: job.Validity}, level: int(job.From), slot: job.Slot, child: job.Child,
	}
	if job.Offsets.Data != 0 {
		b.childRules = job.Rules.Add(int64(stride)).Slice(stride)
	}
	for b.blocks(); b.level < int(job.To); b.level++ {
		b.add(b.levels.at(b.level))
	}
	if job.Last && b.childRules != nil {
		job.Offsets.set(b.slot, b.child)
	}
	b.validity.flush()
}

// add writes the slots that one level makes.
func (b *builder) add(rep, def uint8) {
	job, own, children := b.job, b.rules[def].slots(rep), uint64(0)
	if b.childRules != nil {
		children = b.childRules[def].slots(rep)
	}
	if own > 0 {
		valid := uint32(def) >= job.Def
		if valid {
			b.validity.set(b.slot, 1)
		}
		if job.MapKey && !valid {
			kernel.Report(job.Status, pages.NullMapKey)
		}
		if job.FixedSize && valid && b.childRules[def].Depth == b.rules[def].Depth {
			kernel.Report(job.Status, pages.BadListOffsets)
		}
		if b.childRules != nil {
			job.Offsets.set(b.slot, b.child)
			for pad := uint64(1); pad < own; pad++ {
				job.Offsets.set(b.slot+pad, b.child+pad*(children/own))
			}
		}
	}
	b.slot, b.child = b.slot+own, b.child+children
}

// bitWriter sets bits, fastest in rising order, in a bitmap whose words other jobs share.
type bitWriter struct {
	words   kernel.Ptr[uint32]
	index   uint64 // of the word that pending starts in
	pending uint64
}

// set ORs up to 32 bits into the bitmap.
func (w *bitWriter) set(at uint64, bits uint32) {
	if at/32 != w.index {
		w.flush()
		w.index = at / 32
	}
	w.pending |= uint64(bits) << (at % 32)
}

func (w *bitWriter) flush() {
	for word := w.words.Add(int64(w.index)); w.pending != 0 && w.words != 0; word = word.Add(1) {
		atomic.OrUint32(word.Get(), uint32(w.pending))
		w.pending >>= 32
	}
	w.pending = 0
}
