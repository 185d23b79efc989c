// Package extract reads the value at one path of a VARIANT column as an array of one type.
//
//	find    a thread for each slot takes its typed_value, or follows the path through its value, and converts that
//	join    for strings, of which find has noted only the places, writes the offsets and the bytes
package extract

import (
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
)

const (
	threads = 256
	// Tile is the most slots in a job. It is a multiple of 32.
	Tile = 2048
)

var (
	// Find writes the validity, and the values or their Spans.
	Find = kernel.Stage[FindJob]{Kernel: "extract_find", Threads: threads, Host: find}
	// Join writes an array of strings from their Spans.
	Join = kernel.Stage[JoinJob]{Kernel: "extract_join", Threads: threads, Host: join}
)

// Column is a complete array whose offsets and indices have 32 bits. The zero Column has only nulls.
type Column struct {
	Validity kernel.Ptr[uint32] // or nil if it has no nulls
	Indices  kernel.Ptr[uint32] // into a dictionary, whose buffers the others then are; or nil
	Offsets  kernel.Ptr[uint32] // or nil
	Data     kernel.Ptr[byte]
	Size     uint64 // of Data
	Entries  uint32 // in Data
	Width    uint32 // of each, unless they are strings or bits
	Kind     uint32 // the variant.Type of a typed_value's
	Scale    uint32 // likewise
}

// Step is a variant.Step.
type Step struct {
	Key     kernel.Ptr[byte]
	Size    uint32 // of the key, or the index
	InArray bool
}

// Span is where a string is.
type Span struct {
	Data kernel.Ptr[byte]
	Size uint64
}

// FindJob is slots [From, To), where From is a multiple of Tile.
type FindJob struct {
	Metadata, Value, Typed Column
	Steps                  kernel.Ptr[Step] // from the value
	Target                 Target
	Out                    kernel.Ptr[byte] // the array's values, or a Span for each slot
	Validity               kernel.Ptr[uint32]
	Found                  kernel.Ptr[Found]
	StepCount, From, To    uint32
	_                      uint32
}

// Found is what a job has found. With a fault its outputs mean nothing.
type Found struct {
	Bytes  uint64 // in its strings
	Values uint32
	Fault  uint32 // that of its first slot that has one, or 0: Malformed, or the variant.Type that a strict target does not take
}

// Malformed is the Fault of bytes that break the encoding.
const Malformed = 255

// opened is a Column on the CPU.
type opened struct {
	Column
	validity, indices, offsets []uint32
	data                       []byte
}

func (c Column) open(slots int) *opened {
	return &opened{c, c.Validity.Slice((slots + 31) / 32), c.Indices.Slice(slots), c.Offsets.Slice(int(c.Entries) + 1), c.Data.Slice(int(c.Size))}
}

func (c *opened) has(slot int) bool {
	return c.Entries > 0 && (c.validity == nil || c.validity[slot/32]>>(slot%32)&1 == 1)
}

func (c *opened) bytes(slot int) []byte {
	switch {
	case !c.has(slot):
		return nil
	case c.indices != nil:
		slot = int(c.indices[slot])
	case c.offsets == nil:
		return c.data[slot*int(c.Width):][:c.Width]
	}
	return c.data[c.offsets[slot]:c.offsets[slot+1]]
}

func (c *opened) typed(slot int) variant.Value {
	v := variant.Value{Type: variant.Type(c.Kind), Scale: uint8(c.Scale), Bytes: c.bytes(slot)}
	if v.Type == variant.True && c.data[slot/8]>>(slot%8)&1 == 0 {
		v.Type = variant.False
	}
	return v
}

// span returns where a part of the column's data is.
func (c *opened) span(part []byte) Span {
	return Span{c.Data.Add(int64(cap(c.data) - cap(part))), uint64(len(part))}
}

func find(job *FindJob) {
	slots, target := int(job.To), &job.Target
	metadata, value, typed := job.Metadata.open(slots), job.Value.open(slots), job.Typed.open(slots)
	path := make([]variant.Step, job.StepCount)
	for i, step := range job.Steps.Slice(len(path)) {
		if path[i] = (variant.Step{Index: step.Size, InArray: step.InArray}); !step.InArray {
			path[i].Key = string(step.Key.Slice(int(step.Size)))
		}
	}
	validity, out := job.Validity.Slice((slots+31)/32), job.Out.Slice(int(target.Size(int64(slots))))
	clear(validity[job.From/32:])
	clear(out[target.Size(int64(job.From)):])
	var found Found
	for slot := int(job.From); slot < slots && found.Fault == 0; slot++ {
		v, in, ok := variant.Value{}, typed, true
		if typed.has(slot) {
			v = typed.typed(slot)
		} else if in = value; value.has(slot) {
			var rest []byte
			if rest, ok = variant.Follow(metadata.bytes(slot), value.bytes(slot), path); ok && rest != nil {
				v, _, ok = variant.Parse(rest)
			}
		}
		switch {
		case !ok:
			found.Fault = Malformed
		case v.Type == variant.Null:
		case variant.Types(target.Takes).Has(v.Type) && target.store(out, slot, v):
			validity[slot/32] |= 1 << (slot % 32)
			if found.Values++; target.Form == Strings {
				kernel.As[Span](out)[slot], found.Bytes = in.span(v.Bytes), found.Bytes+uint64(len(v.Bytes))
			}
		case target.Strict:
			found.Fault = uint32(v.Type)
		}
	}
	*job.Found.Get() = found
}

// JoinJob is slots [From, To).
type JoinJob struct {
	Spans    kernel.Ptr[Span]
	Offsets  kernel.Ptr[byte]   // out: the array's
	Data     kernel.Ptr[byte]   // likewise
	Sums     kernel.Ptr[uint32] // out: the offsets in 32 bits, as gather.Validate takes them
	Start    uint64             // the bytes before the job's
	From, To uint32
	Large    bool // the offsets have 64 bits
}

func join(job *JoinJob) {
	sums, at := job.Sums.Slice(int(job.To)+1), job.Start
	setOffset := func(i int) {
		if sums[i] = uint32(at); job.Large {
			*kernel.Ptr[uint64](job.Offsets).Add(int64(i)).Get() = at
		} else {
			*kernel.Ptr[uint32](job.Offsets).Add(int64(i)).Get() = uint32(at)
		}
	}
	if job.From == 0 {
		setOffset(0)
	}
	for i, span := range job.Spans.Slice(int(job.To))[job.From:] {
		at += uint64(copy(job.Data.Add(int64(at)).Slice(int(span.Size)), span.Data.Slice(int(span.Size))))
		setOffset(int(job.From) + i + 1)
	}
}
