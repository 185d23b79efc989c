package nesting

import (
	"bytes"
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Select keeps some rows of a measured page. It copies their levels and lists their values, which
// stay where they are. The result is a page of only those rows, whose dictionary is the first page's.
var Select = kernel.Stage[SelectJob]{Kernel: "nesting_select", Threads: threads, Host: selectRows}

// SelectJob is levels [From, To) of a page.
type SelectJob struct {
	Mask kernel.Ptr[uint64] // a bit for each row; none beyond it is kept
	Rows int64              // in Mask, a multiple of 64
	Row  int64              // of the first that starts in the job's levels; it may lie outside

	Levels  Levels
	Indices kernel.Ptr[uint32] // the page's, or nil
	Offsets kernel.Ptr[uint32] // the page's, or nil

	// The outputs. Each is nil if the page has no such thing, but for the indices.
	OutRep, OutDef         kernel.Ptr[uint8]
	OutIndices, OutOffsets kernel.Ptr[uint32]
	Out                    kernel.Ptr[Selected] // zeroed

	From, To uint32
	Value    uint32 // the first that those levels have; without Indices, values are numbered from there
	Values   uint32 // in the page
	Room     uint32 // for levels, and values
}

// Selected is the record of the page that Select makes, and its number of levels.
type Selected struct {
	Page   kernel.Page
	Levels uint32
}

func selectRows(job *SelectJob) {
	s := selector{
		levels: job.Levels.first(job.To), mask: job.Mask.Slice(int(job.Rows / block)), row: job.Row,
		outRep: job.OutRep.Slice(int(job.Room)), outDef: job.OutDef.Slice(int(job.Room)), out: job.OutIndices.Slice(int(job.Room)),
	}
	if s.offsets = job.Offsets.Slice(int(job.Values) + 1); s.offsets != nil {
		s.offsets, s.outOffsets = s.offsets[job.Value:], job.OutOffsets.Slice(int(job.Room)+1)
	}
	if s.indices = job.Indices.Slice(int(job.Values)); s.indices != nil {
		s.indices = s.indices[job.Value:]
	}
	at := int(job.From)
	if s.reps == nil && s.row < 0 {
		at += int(min(-s.row, int64(job.To-job.From)))
		s.pass(int(job.From), at)
	}
	for ; at < int(job.To) && s.row <= job.Rows; at += block {
		s.block(at, min(int(job.To)-at, block))
	}
	if s.offsets != nil {
		s.outOffsets[s.keptValues] = uint32(s.keptBytes)
	}
	*job.Out.Get() = Selected{Page: kernel.Page{Values: uint32(s.keptValues), Bytes: s.keptBytes}, Levels: uint32(s.keptLevels)}
}

// selector goes through a page's levels a block at a time.
type selector struct {
	levels
	mask             []uint64
	indices, offsets []uint32 // from the job's first value on
	outRep, outDef   []uint8
	out, outOffsets  []uint32

	row                    int64 // the next to start
	value                  uint32
	keptLevels, keptValues int
	keptBytes              uint64
}

// pass goes over levels [from, to) of a flat column, and keeps none.
func (s *selector) pass(from, to int) {
	values := to - from
	if s.defs != nil {
		values = bytes.Count(s.defs[from:to], []byte{s.maxDef})
	}
	s.row, s.value = s.row+int64(to-from), s.value+uint32(values)
}

// rows returns the mask's 64 bits from a row on.
func (s *selector) rows(row int64) uint64 {
	word := func(i int64) uint64 {
		if i < 0 || i >= int64(len(s.mask)) {
			return 0
		}
		return s.mask[i]
	}
	return word(row>>6)>>(row&63) | word(row>>6+1)<<(block-row&63)
}

// reaching marks those of n levels that are at least some level.
func (s *selector) reaching(levels []uint8, n int, least uint8) (mask uint64) {
	if n == block && s.maskable() {
		return atLeast((*[block]uint8)(levels), uint32(least))
	}
	for i, level := range levels[:n] {
		if level >= least {
			mask |= 1 << i
		}
	}
	return mask
}

func (s *selector) block(at, n int) {
	all := ^uint64(0) >> (block - n)
	present, kept := all, s.rows(s.row)&all
	if s.defs != nil {
		present = s.reaching(s.defs[at:], n, s.maxDef)
	}
	if s.reps == nil {
		s.row += int64(n)
	} else {
		starts := all &^ s.reaching(s.reps[at:], n, 1)
		kept = spreadRows(s.rows(s.row-1)&1, kept, starts) & all
		s.row += int64(bits.OnesCount64(starts))
	}
	switch runs, count := bits.OnesCount64(kept&^(kept<<1)), bits.OnesCount64(kept); {
	case listBlock != nil && count >= block/8 && s.isPlainBlock(n):
		s.keepBlock(kept)
	case runs*longRun <= count:
		s.keepRuns(at, kept, present)
	default:
		s.keep(at, kept, present)
	}
	s.value += uint32(bits.OnesCount64(present))
}

// spreadRows gives each level the bit of its row, given that of the row before the first start.
func spreadRows(before, rows, starts uint64) (levels uint64) {
	levels = -before
	for changes := rows ^ (rows<<1 | before); starts != 0 && changes != 0; starts, changes = starts&(starts-1), changes>>1 {
		levels ^= -(starts & -starts) * (changes & 1)
	}
	return levels
}

// longRun is the length from which kept levels are faster to copy together than one by one.
const longRun = 8

func (s *selector) keepRuns(at int, kept, present uint64) {
	for kept != 0 {
		run := kept &^ (kept + kept&-kept)
		from, levels := at+bits.TrailingZeros64(run), bits.OnesCount64(run)
		if s.reps != nil {
			copy(s.outRep[s.keptLevels:], s.reps[from:][:levels])
		}
		if s.defs != nil {
			copy(s.outDef[s.keptLevels:], s.defs[from:][:levels])
		}
		s.keptLevels += levels
		s.keepValues(s.value+uint32(bits.OnesCount64(present&belowLowest(run))), bits.OnesCount64(present&run))
		kept &^= run
	}
}

func (s *selector) keepValues(first uint32, count int) {
	if out := s.out[s.keptValues:][:count]; s.indices != nil {
		copy(out, s.indices[first:])
	} else {
		for i := range out {
			out[i] = first + uint32(i)
		}
	}
	if s.offsets != nil {
		sums, start, total := s.outOffsets[s.keptValues:][:count], s.offsets[first], s.keptBytes
		for i, end := range s.offsets[first+1:][:count] { // Offsets wrap at 4 GiB, which a run may exceed.
			sums[i] = uint32(total)
			total, start = total+uint64(end-start), end
		}
		s.keptBytes = total
	}
	s.keptValues += count
}

// listBlock lists the kept ones of a block's indices, or, if indices is nil, of the numbers from first on. It
// scribbles on the rest of out. It is nil where the processor has no vector instructions for that.
var listBlock func(out, indices *[block]uint32, first uint32, kept uint64)

// isPlainBlock reports whether the next n levels are a whole block of values with no levels to copy, and all would fit.
func (s *selector) isPlainBlock(n int) bool {
	return n == block && s.reps == nil && s.defs == nil && s.keptValues+block <= len(s.out)
}

func (s *selector) keepBlock(kept uint64) {
	out, count := (*[block]uint32)(s.out[s.keptValues:]), bits.OnesCount64(kept)
	if s.offsets != nil || s.indices == nil {
		listBlock(out, nil, s.value, kept)
		s.sumLengths(out[:count])
	}
	if s.indices != nil {
		listBlock(out, (*[block]uint32)(s.indices[s.value:]), 0, kept)
	}
	s.keptLevels, s.keptValues = s.keptLevels+count, s.keptValues+count
}

// sumLengths writes the offsets of the next kept values, if they are strings.
func (s *selector) sumLengths(values []uint32) {
	if offsets, total := s.offsets, s.keptBytes; offsets != nil {
		sums := s.outOffsets[s.keptValues:][:len(values)]
		for i, value := range values {
			sums[i] = uint32(total)
			total += uint64(offsets[value+1] - offsets[value])
		}
		s.keptBytes = total
	}
}

func (s *selector) keep(at int, kept, present uint64) {
	copyKept(s.outRep, s.keptLevels, s.reps, at, kept)
	copyKept(s.outDef, s.keptLevels, s.defs, at, kept)
	s.keptLevels += bits.OnesCount64(kept)
	kept &= present
	out, value := s.out[s.keptValues:][:bits.OnesCount64(kept)], s.value
	if present&(present+1) == 0 {
		for i := range out {
			out[i], kept = value+uint32(bits.TrailingZeros64(kept)), kept&(kept-1)
		}
	} else {
		for i := range out {
			out[i], kept = value+uint32(bits.OnesCount64(present&belowLowest(kept))), kept&(kept-1)
		}
	}
	s.sumLengths(out)
	if indices := s.indices; indices != nil {
		for i, value := range out {
			out[i] = indices[value]
		}
	}
	s.keptValues += len(out)
}

func copyKept(out []uint8, to int, levels []uint8, from int, kept uint64) {
	if levels == nil {
		return
	}
	out, levels = out[to:][:bits.OnesCount64(kept)], levels[from:]
	for i := range out {
		out[i], kept = levels[bits.TrailingZeros64(kept)], kept&(kept-1)
	}
}
