// Package assemble builds Arrow arrays from measured pages, with one launch of
// each gathering stage and one readback for any number of batches.
package assemble

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Slice is the rows of one batch.
type Slice struct {
	Tree    *schema.Tree
	Target  *schema.Target      // or nil for the schema of the tree
	Rows    int64               // at least 1
	Columns [][]measure.Segment // for each of the tree's leaves
	// KeepIndices makes a dictionary array, whatever the tree says, of strings that have more
	// indices than their dictionary has entries. Such a batch is for a filter to test.
	KeepIndices bool
	Positions   []Positions // if there is a Target
}

// Positions says which rows of its file a part of a slice has: some of a row group's set, from a rank on.
type Positions struct {
	Set         *rowset.Set
	Rank, Count int64
	FirstRow    int64 // of the row group
}

// HasDictionaries reports whether a tree has a dictionary array. The segments of one must be of one chunk.
func HasDictionaries(tree *schema.Tree) bool { return slices.ContainsFunc(tree.Fields, hasDictionary) }

func hasDictionary(node *schema.Node) bool {
	return schema.Storage(node.Field.Type).ID() == arrow.DICTIONARY || slices.ContainsFunc(node.Children, hasDictionary)
}

// storage returns the layout of a node's array.
func (s Slice) storage(node *schema.Node) arrow.DataType {
	t := schema.Storage(node.Field.Type)
	if !s.KeepIndices || node.Leaf == nil || !arrow.IsBaseBinary(t.ID()) {
		return t
	}
	segments := s.under(node)
	dictionary := segments[0].Page.Chunk.Dictionary
	if dictionary == nil || uint64(dictionary.Values) > countSlots(segments, node.Depth) ||
		slices.ContainsFunc(segments, func(s measure.Segment) bool { return !s.Page.Indexed() }) {
		return t
	}
	return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t}
}

// under returns the segments of a node's first leaf, whose levels give the node
// its nulls and lengths.
func (s Slice) under(node *schema.Node) []measure.Segment {
	for node.Leaf == nil {
		node = node.Children[0]
	}
	return s.Columns[node.Leaf.Index]
}

func leaves(node *schema.Node) iter.Seq[*schema.Leaf] {
	return func(yield func(*schema.Leaf) bool) {
		if node.Leaf != nil {
			yield(node.Leaf)
		}
		for _, child := range node.Children {
			for leaf := range leaves(child) {
				if !yield(leaf) {
					return
				}
			}
		}
	}
}

// Options are those of a read that bear on assembly.
type Options struct {
	ValidateUTF8 bool
	Allocator    memory.Allocator // for batches on the CPU
	Stats        *plan.Stats
}

// Batches assembles slices that Measure has accepted, and waits. With an error it
// returns the batches before the damaged one. The caller releases them.
func Batches(q backend.Queue, slices []Slice, options Options) (done []*column.Batch, err error) {
	a := assemblies.Get()
	defer a.recycle()
	a.q, a.options = q, options
	builders := make([]*builder, len(slices))
	for i, slice := range slices {
		builders[i] = a.plan(slice)
	}
	defer func() {
		for _, b := range builders[len(done):] {
			b.batch.Block.Release()
		}
	}()
	scratch, statuses, err := a.run(builders)
	defer scratch.Release()
	if err != nil {
		return nil, err
	}
	for _, b := range builders {
		b.unfit = b.damage(statuses)
	}
	if err := a.derive(builders); err != nil {
		return nil, err
	}
	for _, b := range builders {
		if t := b.slice.Target; t != nil && b.unfit == nil {
			b.unfit = b.checkRequired(t.Origins, b.slice.Tree.Fields, b.batch.Columns, 0)
		}
		if b.unfit != nil {
			return done, b.unfit
		}
		done = append(done, b.batch)
	}
	return done, nil
}

// assembly is what the batches of one call share.
type assembly struct {
	q       backend.Queue
	options Options
	scratch backend.Plan
	rules   measure.Rules
	outs    []*backend.Plan // for the batches
	// steps add jobs, which they can do only once the memory has addresses.
	steps []func()

	reporters []reporter // behind each status
	statuses  kernel.Ptr[pages.Code]
	counted   []*column.Array // the array behind each count
	ones      kernel.Ptr[uint64]

	// The tables that constants share.
	zeros     *kernel.Ptr[uint32]
	steppings map[int64]*kernel.Ptr[uint32] // by width

	jobs
}

var (
	assemblies recycle.Pool[assembly]
	sparePlans = sync.Pool{New: func() any { return new(backend.Plan) }}
)

// recycle keeps the tables' memory for another call.
func (a *assembly) recycle() {
	for _, out := range a.outs {
		out.Reset()
		sparePlans.Put(out)
	}
	a.scratch.Reset()
	recycle.Empty(&a.steps)
	recycle.Empty(&a.reporters)
	recycle.Empty(&a.counted)
	*a = assembly{scratch: a.scratch, steps: a.steps, reporters: a.reporters, counted: a.counted, jobs: a.emptied()}
	assemblies.Put(a)
}

// reporter is the page that a status is about.
type reporter struct {
	*measure.Page
	explain func(*measure.Page) error // or nil
}

// builder plans one batch.
type builder struct {
	*assembly
	slice                   Slice
	batch                   *column.Batch
	out                     *backend.Plan
	arrays                  []*column.Array
	unused                  []arrayAndBuffers
	zeroed                  []*column.Buffer // of blank arrays
	firstStatus, statusesTo int

	derivations []*derivation                  // each after those that it is made from
	sources     map[*schema.Node]*column.Array // of those
	unfit       error                          // the file's fault, if it has one in the batch
}

// sharedSize is the size up to which batches share an allocation. To allocate and free
// GPU memory takes as long as to decode about that much.
const sharedSize = 2 << 20

func (a *assembly) plan(slice Slice) *builder {
	tree := slice.Tree
	if a.outs == nil || a.outs[len(a.outs)-1].Size() >= sharedSize {
		out := sparePlans.Get().(*backend.Plan)
		out.Allocator, a.outs = a.options.Allocator, append(a.outs, out)
	}
	b := &builder{
		assembly: a, slice: slice, firstStatus: len(a.reporters),
		batch: &column.Batch{Schema: tree.Arrow, Rows: slice.Rows, Columns: make([]*column.Array, len(tree.Fields)), Device: a.q.Device()},
		out:   a.outs[len(a.outs)-1], arrays: make([]*column.Array, 0, len(tree.Leaves)),
	}
	for i, node := range tree.Fields {
		b.batch.Columns[i] = b.array(node, parent{})
	}
	if t := slice.Target; t != nil {
		b.batch.Schema, b.batch.Columns = t.Schema, b.conform(t.Origins, b.batch.Columns, slice.Rows)
		b.shareZeros()
	}
	b.statusesTo = len(a.reporters)
	return b
}

func (a *assembly) later(step func()) { a.steps = append(a.steps, step) }

// newStatuses gives each segment a status, and returns the index of the first.
func (a *assembly) newStatuses(segments []measure.Segment) (first int) {
	return a.explainedStatuses(segments, nil)
}

// explainedStatuses is newStatuses for a stage whose code is not all there is to say.
func (a *assembly) explainedStatuses(segments []measure.Segment, explain func(*measure.Page) error) (first int) {
	first = len(a.reporters)
	for i := range segments {
		a.reporters = append(a.reporters, reporter{segments[i].Page, explain})
	}
	return first
}

// status returns where a status is, once there are addresses.
func (a *assembly) status(index int) kernel.Ptr[pages.Code] { return a.statuses.Add(int64(index)) }

// run returns the scratch memory even with an error, and the caller releases it.
func (a *assembly) run(builders []*builder) (scratch *backend.Block, _ []pages.Code, err error) {
	q := a.q
	backend.ReserveZeroed(&a.scratch, &a.statuses, int64(len(a.reporters)))
	backend.ReserveZeroed(&a.scratch, &a.ones, int64(len(a.counted)))
	a.rules.Reserve(&a.scratch)
	if scratch, err = a.scratch.Commit(q); err != nil {
		return nil, nil, err
	}
	a.rules.Write(q)
	for i, b := range builders {
		if i > 0 && b.out == builders[i-1].out {
			b.batch.Block = builders[i-1].batch.Block.Retain()
		} else if b.batch.Block, err = b.out.Commit(q); err != nil {
			return scratch, nil, err
		}
		for _, array := range b.arrays {
			array.Block = b.batch.Block
		}
	}
	for _, step := range a.steps {
		step()
	}

	a.jobs.run(q)
	statuses, ones := backend.Read(q, a.statuses, len(a.reporters)), backend.Read(q, a.ones, len(a.counted))
	if err := q.Wait(); err != nil {
		return scratch, nil, err
	}
	for i, array := range a.counted {
		array.Nulls = array.Len - int64(ones[i])
	}
	return scratch, statuses, nil
}

// damage returns the batch's error with the earliest first row, and then column.
func (b *builder) damage(statuses []pages.Code) error {
	var first *reporter
	var code pages.Code
	for i := b.firstStatus; i < b.statusesTo; i++ {
		p := &b.reporters[i]
		if statuses[i] != pages.OK && (first == nil ||
			cmp.Or(cmp.Compare(p.FirstRow, first.FirstRow), p.Chunk.Leaf.Column-first.Chunk.Leaf.Column) < 0) {
			first, code = p, statuses[i]
		}
	}
	switch {
	case first == nil:
		return nil
	case first.explain != nil:
		return first.explain(first.Page)
	}
	return first.Corrupt(code, "")
}
