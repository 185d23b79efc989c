// Package dense writes columns of numbers as the elements of tensors.
package dense

import (
	"encoding/binary"
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	threads = 256
	// Tile is how many lists or elements a job has.
	Tile = 1 << 13
)

// Level is an array of lists, which is one of a tensor's dimensions.
type Level struct {
	Validity kernel.Ptr[byte] // or nil
	Offsets  kernel.Ptr[byte] // or nil if every list has Own elements
	Own      uint64
	Size     uint64 // of the dimension, to which lists are padded or cut
	Width    uint32 // of an offset
}

func isSet(bitmap kernel.Ptr[byte], i uint64) bool {
	return bitmap == 0 || *bitmap.Add(int64(i / 8)).Get()>>(i%8)&1 != 0
}

func (l *Level) list(i uint64) (start, length uint64) {
	switch {
	case l.Offsets == 0:
		return i * l.Own, l.Own
	case l.Width == 4:
		ends := kernel.Ptr[uint32](l.Offsets).Add(int64(i)).Slice(2)
		return uint64(ends[0]), uint64(ends[1] - ends[0])
	}
	ends := kernel.Ptr[uint64](l.Offsets).Add(int64(i)).Slice(2)
	return ends[0], ends[1] - ends[0]
}

// Measure finds the least and the greatest length of the lists that are not null.
var Measure = kernel.Stage[MeasureJob]{Kernel: "dense_measure", Threads: threads, Host: measure}

// Lengths are those of some lists. Of none, Least is above Most.
type Lengths struct{ Least, Most uint64 }

// MeasureJob is lists [From, To).
type MeasureJob struct {
	Level    Level
	Out      kernel.Ptr[Lengths]
	From, To uint64
}

// Tiles returns how many jobs AppendMeasure makes of some lists.
func Tiles(lists int64) int64 { return (lists + Tile - 1) / Tile }

// AppendMeasure appends the jobs for all of an array's lists, each of which has a place in out.
func AppendMeasure(jobs []MeasureJob, l Level, lists int64, out kernel.Ptr[Lengths]) []MeasureJob {
	for i := range Tiles(lists) {
		jobs = append(jobs, MeasureJob{l, out.Add(i), uint64(i * Tile), uint64(min((i+1)*Tile, lists))})
	}
	return jobs
}

// Merge returns the lengths of the lists of all of some jobs.
func Merge(parts []Lengths) Lengths {
	all := Lengths{Least: math.MaxUint64}
	for _, part := range parts {
		all = Lengths{min(all.Least, part.Least), max(all.Most, part.Most)}
	}
	return all
}

func measure(job *MeasureJob) {
	all := Merge(nil)
	for i := job.From; i < job.To; i++ {
		if _, length := job.Level.list(i); isSet(job.Level.Validity, i) {
			all = Lengths{min(all.Least, length), max(all.Most, length)}
		}
	}
	*job.Out.Get() = all
}

// Kind says how a column stores its numbers.
type Kind uint32

// The kinds. A decimal is Signed.
const (
	Bit      Kind = 0
	Signed   Kind = 1
	Unsigned Kind = 2
	Float    Kind = 3
	Present  Kind = 4 // every number is 1, as in a mask
)

// Write writes a tile of one column's part of a tensor.
var Write = kernel.Stage[WriteJob]{Kernel: "dense_write", Threads: threads, Host: write}

// WriteJob is elements [From, To) of a column, if each of its rows has RowSize.
type WriteJob struct {
	Levels   kernel.Ptr[Level] // from the outermost
	Validity kernel.Ptr[byte]  // of the numbers, or nil
	Values   kernel.Ptr[byte]
	Out      kernel.Ptr[byte] // where the column's first row starts
	From, To uint64
	RowSize  uint64
	Stride   uint64 // the elements in a row of the tensor
	Fill     uint64 // the bits of an element that is null, or beyond the end of its list
	// Divisor has the bits of the float64 that a number is divided by to make a float of it. If it is 0,
	// integers are extended and anything else is copied.
	Divisor  uint64
	Depth    uint32
	Kind     Kind
	Width    uint32 // of a number in the column: up to 32 bytes
	OutWidth uint32 // up to 8
}

// AppendWrite appends the jobs for a column of some rows.
func AppendWrite(jobs []WriteJob, job WriteJob, rows int64) []WriteJob {
	for count := uint64(rows) * job.RowSize; job.From < count; job.From = job.To {
		job.To = min(job.From+Tile, count)
		jobs = append(jobs, job)
	}
	return jobs
}

func write(job *WriteJob) {
	levels, width := job.Levels.Slice(int(job.Depth)), int(job.OutWidth)
	var word [8]byte
	for element := job.From; element < job.To; {
		row, place := element/job.RowSize, element%job.RowSize
		slot, present, run := job.locate(levels, row, place)
		run = min(run, job.To-element)
		out := job.Out.Add(int64(row*job.Stride+place) * int64(width)).Slice(int(run) * width)
		for i := range run {
			bits := job.Fill
			if i < present && isSet(job.Validity, slot+i) {
				bits = job.number(slot + i)
			}
			binary.LittleEndian.PutUint64(word[:], bits)
			copy(out[int(i)*width:], word[:width])
		}
		element += run
	}
}

// locate returns the slot of an element, and how many from there on the innermost list has, and its dimension.
func (job *WriteJob) locate(levels []Level, slot, place uint64) (_, present, run uint64) {
	present, run = 1, 1
	inner := job.RowSize
	for i := range levels {
		l := &levels[i]
		inner /= l.Size
		at := place / inner
		if place, run = place%inner, l.Size-at; present == 0 || !isSet(l.Validity, slot) {
			present = 0
			continue
		}
		start, length := l.list(slot)
		slot, present = start+at, length-min(at, length)
	}
	return slot, present, run
}

func (job *WriteJob) number(slot uint64) uint64 {
	var limbs [4]uint64
	switch width := int(job.Width); {
	case job.Kind == Present, job.Kind == Bit && isSet(job.Values, slot):
		limbs[0] = 1
	case job.Kind != Bit:
		copy(kernel.Bytes(limbs[:]), job.Values.Add(int64(slot)*int64(width)).Slice(width))
		if shift := 64 - 8*width; job.Kind == Signed && shift > 0 {
			limbs[0] = uint64(int64(limbs[0]<<shift) >> shift)
		}
	}
	if job.Divisor == 0 {
		return limbs[0]
	}
	x := job.real(limbs[:max(job.Width/8, 1)]) / math.Float64frombits(job.Divisor)
	if job.OutWidth == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// real takes a number in parts of 64 bits, the lowest first.
func (job *WriteJob) real(limbs []uint64) (x float64) {
	switch {
	case job.Kind == Float && job.Width == 2:
		return half(limbs[0])
	case job.Kind == Float && job.Width == 4:
		return float64(math.Float32frombits(uint32(limbs[0])))
	case job.Kind == Float:
		return math.Float64frombits(limbs[0])
	}
	negative := job.Kind == Signed && int64(limbs[len(limbs)-1]) < 0
	for i, carry := 0, uint64(1); negative && i < len(limbs); i++ {
		if limbs[i] = ^limbs[i] + carry; limbs[i] != 0 {
			carry = 0
		}
	}
	for i := len(limbs) - 1; i >= 0; i-- {
		x = x*0x1p64 + float64(limbs[i])
	}
	if negative {
		return -x
	}
	return x
}

// half returns the value of a float16.
func half(bits uint64) float64 {
	sign, rest := bits>>15<<63, bits&0x7fff<<42
	if bits>>10&31 == 31 {
		return math.Float64frombits(sign | 0x7ff<<52 | rest)
	}
	return math.Float64frombits(sign|rest) * 0x1p1008 // the difference of the exponents' biases
}
