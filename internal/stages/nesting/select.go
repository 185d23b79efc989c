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
	at := int(job.From)
	if s.reps == nil && s.row < 0 {
		at += int(min(-s.row, int64(job.To-job.From)))
		s.pass(int(job.From), at)
	}
	for ; at < int(job.To) && s.row <= job.Rows; at += block {
		s.block(at, min(int(job.To)-at, block))
	}
	out := s.out[:s.keptValues]
	result := Selected{Page: kernel.Page{Values: uint32(len(out))}, Levels: uint32(s.keptLevels)}
	if offsets := job.Offsets.Slice(int(job.Values) + 1); offsets != nil {
		offsets, sums := offsets[job.Value:], job.OutOffsets.Slice(len(out)+1)
		for i, value := range out {
			sums[i] = uint32(result.Page.Bytes)
			result.Page.Bytes += uint64(offsets[value+1] - offsets[value])
		}
		sums[len(out)] = uint32(result.Page.Bytes)
	}
	if indices := job.Indices.Slice(int(job.Values)); indices != nil {
		indices = indices[job.Value:]
		for i, value := range out {
			out[i] = indices[value]
		}
	}
	*job.Out.Get() = result
}

// selector goes through a page's levels a block at a time.
type selector struct {
	levels
	mask           []uint64
	outRep, outDef []uint8
	out            []uint32

	row                    int64 // the next to start
	value                  uint32
	keptLevels, keptValues int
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
	if kept != 0 {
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

func (s *selector) keep(at int, kept, present uint64) {
	copyKept(s.outRep, s.keptLevels, s.reps, at, kept)
	copyKept(s.outDef, s.keptLevels, s.defs, at, kept)
	s.keptLevels += bits.OnesCount64(kept)
	kept &= present
	out, value := s.out[s.keptValues:][:bits.OnesCount64(kept)], s.value
	if s.keptValues += len(out); present&(present+1) == 0 {
		for i := range out {
			out[i], kept = value+uint32(bits.TrailingZeros64(kept)), kept&(kept-1)
		}
		return
	}
	for i := range out {
		out[i], kept = value+uint32(bits.OnesCount64(present&(kept-1)&^kept)), kept&(kept-1)
	}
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
