// Package rebatch cuts and joins a read's outputs into batches of one number of rows. The read
// decodes what suits its device, so small batches do not mean small launches.
package rebatch

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Source gives outputs in order.
type Source interface {
	Next() (decode.Output, error)
	// HasOutput reports whether Next would return an output at once.
	HasOutput() bool
}

// Rebatcher gives the rows of a Source again. The rows before an error come before it.
type Rebatcher struct {
	ctx     context.Context
	source  Source
	size    Size
	account *account.Account
	mem     memory.Allocator

	held  []*input // with rows that are in no batch yet
	err   error    // follows them
	ready []decode.Output
}

// input is an output of the source, of which the rows before next are in batches.
type input struct {
	decode.Output
	sizes
	next int64
}

// part is rows [from, to) of an input.
type part struct {
	*input
	from, to int64
}

// Size is that of batches.
type Size struct {
	Rows int64
	// A batch that joins several outputs has fewer rows if it would have over a quarter of the memory limit, or
	// more than its offsets can count. If Exact is not "" that is an error instead, in which it names a batch.
	Exact string
	// DropShort leaves out a last batch that has fewer rows, as one before an error may.
	DropShort bool
}

// New returns a Rebatcher, which the caller must close. A record that joins several comes from mem.
func New(ctx context.Context, source Source, size Size, a *account.Account, mem memory.Allocator) *Rebatcher {
	return &Rebatcher{ctx: ctx, source: source, size: size, account: a, mem: mem}
}

func (r *Rebatcher) mostBytes() float64 { return float64(r.account.MostLimit() / 4) }

// mostArrays bounds the device arrays that are made at once, so that their offsets come back
// with the kernels' status and not by a copy each.
const mostArrays = 4 << 10

// Next returns the next batch, which the caller must release. After an error it must not be called again.
func (r *Rebatcher) Next() (output decode.Output, err error) {
	if len(r.ready) == 0 {
		if err := r.gather(); err != nil {
			return output, err
		}
		batches := r.plan()
		if batches == nil {
			return output, r.err
		}
		if r.ready, err = build(r.ctx, batches, r.mem); err != nil {
			return output, err
		}
		for len(r.held) > 0 && r.held[0].next == r.held[0].rows {
			r.dropFirst()
		}
	}
	output, r.ready[0], r.ready = r.ready[0], decode.Output{}, r.ready[1:]
	return output, nil
}

// gather takes the inputs of the next batch for as long as their dictionaries are most of their size. A few rows each
// of many chunks would otherwise keep all of those, so it joins them on the way.
func (r *Rebatcher) gather() error {
	const worthJoining = 8 << 20
	var parts []part
	var rows, size, dictionaries int64
	for i := 0; rows < r.size.Rows; i++ {
		if i == len(r.held) && r.err == nil {
			r.take()
		}
		if i == len(r.held) {
			return nil
		}
		in := r.held[i]
		parts, rows, size = append(parts, part{in, in.next, in.rows}), rows+in.rows-in.next, size+in.size
		if i > 0 {
			dictionaries += in.dictionaries
		}
		if float64(size-dictionaries) > r.mostBytes()/2 || size > math.MaxInt32 || 2*in.dictionaries < in.size && i > 0 {
			return nil
		}
		if rows >= r.size.Rows || float64(dictionaries) <= max(min(worthJoining, r.mostBytes()/4), float64(parts[0].size)) {
			continue
		}
		joined, err := build(r.ctx, [][]part{parts}, r.mem)
		if err != nil {
			return err
		}
		for range parts {
			r.dropFirst()
		}
		r.held = slices.Insert(r.held, 0, r.input(joined[0]))
		parts, rows, size, dictionaries, i = nil, 0, 0, 0, -1
	}
	return nil
}

// plan returns the parts of the next batch. On a device, where making any costs a wait, it adds
// those of more batches as far as their rows are there.
func (r *Rebatcher) plan() (batches [][]part) {
	first := 0
	for arrays, bytes := int64(0), 0.0; arrays < mostArrays && bytes <= r.mostBytes()/2; {
		parts := r.parts(first, batches == nil)
		if parts == nil {
			break
		}
		for _, p := range parts {
			if p.next, bytes = p.to, bytes+p.bytes(); p.to == p.rows {
				first++
			}
		}
		if batches = append(batches, parts); parts[0].Batch == nil {
			break
		}
		if !isWhole(parts) {
			arrays += parts[0].arrays + 1
		}
	}
	return batches
}

// parts returns those of a batch that starts in some held input, or nil if there is none
// or it would have to wait and may not.
func (r *Rebatcher) parts(first int, mayWait bool) (parts []part) {
	var bytes float64
	var offsets []int64
	for i, lacking := first, r.size.Rows; lacking > 0; i++ {
		if i == len(r.held) && r.err == nil {
			if !mayWait && !r.source.HasOutput() {
				return nil
			}
			r.take()
		}
		if i == len(r.held) && r.size.DropShort {
			return nil
		} else if i == len(r.held) {
			break
		}
		in := r.held[i]
		p := part{in, in.next, in.next + min(lacking, in.rows-in.next)}
		offsets = append(offsets, make([]int64, len(in.offsets)-len(offsets))...)
		option := ""
		for j, last := range in.offsets { // Those of the whole input are all that is known.
			if offsets[j] += last; offsets[j] > math.MaxInt32 {
				option = limit.WithLargeOffsets
			}
		}
		if bytes+p.bytes() > r.mostBytes() {
			option = limit.WithMemoryLimit
		}
		if option != "" && parts != nil && r.size.Exact != "" {
			r.err = r.tooLarge(option, r.size.Rows-lacking)
			return nil
		} else if option != "" && parts != nil {
			break
		}
		parts, bytes, lacking = append(parts, p), bytes+p.bytes(), lacking-(p.to-p.from)
	}
	return parts
}

func (r *Rebatcher) tooLarge(option string, fitting int64) error {
	room := fmt.Sprintf("a quarter of the memory limit of %d bytes", r.account.MostLimit())
	if option == limit.WithLargeOffsets {
		room = "32-bit offsets"
	}
	return &pages.LimitError{
		Place: pages.Place{RowGroup: -1, Page: -1, Offset: -1}, Option: option,
		Detail: fmt.Sprintf("%s of %d rows does not fit in %s, and about %d would", r.size.Exact, r.size.Rows, room, fitting),
	}
}

func (p part) bytes() float64 { return float64(p.size) * float64(p.to-p.from) / float64(p.rows) }

func (r *Rebatcher) take() {
	var output decode.Output
	if output, r.err = r.source.Next(); r.err == nil {
		r.held = append(r.held, r.input(output))
	}
}

// input counts an output's memory, until dropFirst.
func (r *Rebatcher) input(output decode.Output) *input {
	in := &input{Output: output, sizes: sizesOf(output)}
	r.account.Allocated(in.size)
	return in
}

func (r *Rebatcher) dropFirst() {
	r.held[0].Release()
	r.account.Freed(r.held[0].size)
	r.held[0], r.held = nil, r.held[1:]
}

// HasOutput reports whether Next would return a batch at once.
func (r *Rebatcher) HasOutput() bool { return len(r.ready) > 0 }

// Close releases what has not been returned.
func (r *Rebatcher) Close() {
	for len(r.held) > 0 {
		r.dropFirst()
	}
	for _, output := range r.ready {
		output.Release()
	}
	r.ready = nil
}
