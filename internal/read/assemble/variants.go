package assemble

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/unshred"
	"github.com/pqgpu/parquet-gpu/pages"
)

// derivation is an array that is made from a VARIANT's columns, once those are assembled. Until then it has no buffers.
type derivation struct {
	*builder
	node    *schema.Node
	array   *column.Array
	sources []*column.Array // one for each of the node's children, or nil for one that has no values
}

// hasValues reports whether a slice may have a slot of a node, which may be nil, that is not null.
func (s Slice) hasValues(node *schema.Node) bool {
	return node != nil && (node.Leaf == nil || slices.ContainsFunc(s.under(node), func(s measure.Segment) bool { return s.Values() > 0 }))
}

// asStored returns the typed_value that already is the array of a path, or nil.
func (s Slice) asStored(node *schema.Node) *schema.Node {
	typed := node.Child(schema.VariantTyped)
	if node.Derived.Rebuild || typed == nil || typed.Leaf == nil || s.hasValues(node.Child(schema.VariantValue)) {
		return nil
	}
	kind, _ := variant.Shredded(typed.Field.Type)
	if t := node.Field.Type; !node.Derived.Takes.Has(kind) || !arrow.TypeEqual(t, typed.Field.Type) && (t.ID() != arrow.BINARY || kind != variant.String) {
		return nil
	}
	return typed
}

// isNull reports whether a path plainly has no value that it takes.
func (s Slice) isNull(node *schema.Node) bool {
	if node.Derived.Rebuild || s.hasValues(node.Child(schema.VariantValue)) {
		return false
	}
	typed := node.Child(schema.VariantTyped)
	if !s.hasValues(typed) {
		return true
	}
	kind, _ := variant.Shredded(typed.Field.Type)
	return kind != variant.Unknown && !node.Derived.Takes.Has(kind) && !node.Derived.Strict
}

// derived plans the array of a node that is.
func (b *builder) derived(node *schema.Node) *column.Array {
	slots := countSlots(b.slice.under(node), node.Depth)
	if typed := b.slice.asStored(node); typed != nil {
		array := b.array(typed, parent{})
		array.Type = node.Field.Type
		return array
	} else if b.slice.isNull(node) {
		return b.blank(node.Field, int64(slots))
	}
	d := &derivation{builder: b, node: node, array: b.newArray(node.Field.Type, slots), sources: make([]*column.Array, len(node.Children))}
	out, keepIndices := b.out, b.slice.KeepIndices
	b.out, b.slice.KeepIndices = &b.scratch, false
	for i, child := range node.Children {
		if b.sources == nil {
			b.sources = map[*schema.Node]*column.Array{}
		}
		if b.sources[child] == nil && b.slice.hasValues(child) {
			b.sources[child] = b.array(child, parent{})
		}
		d.sources[i] = b.sources[child]
	}
	b.out, b.slice.KeepIndices, b.derivations = out, keepIndices, append(b.derivations, d)
	return d.array
}

// derived adds the size of a node that is, and of its children.
func (s *sizer) derived(node *schema.Node, slots uint64) {
	if typed := s.slice.asStored(node); typed != nil {
		s.node(typed)
		return
	}
	const perValue = 16 // a Span, or the header, key and offset of a rebuilt value
	s.add(slots, 2*perValue)
	if s.slice.isNull(node) {
		return
	}
	keepIndices := s.slice.KeepIndices
	s.slice.KeepIndices = false
	for _, child := range node.Children {
		s.node(child)
	}
	s.slice.KeepIndices = keepIndices
	made := sizer{}
	for leaf := range leaves(node) {
		for _, segment := range s.slice.Columns[leaf.Index] {
			if made.add(segment.Bytes(), 1); node.Derived.Rebuild {
				made.add(uint64(segment.Values()), leaf.Width+perValue)
			}
		}
	}
	if _, fixed := schema.Storage(node.Field.Type).(arrow.FixedWidthDataType); !fixed {
		s.add(uint64(made.Bytes), 2) // on the host too
		if slots > 1 {               // One value may well fit, since this is only a bound.
			s.limit(uint64(made.Bytes), false, s.slice.under(node))
		}
	}
}

// derive completes the derived arrays of those of some batches that have no damage. It may find some.
func (a *assembly) derive(builders []*builder) error {
	var paths []*derivation
	for _, b := range builders {
		for _, d := range b.derivations {
			if !d.node.Derived.Rebuild {
				paths = append(paths, d)
			} else if err := d.rebuild(); err != nil {
				return err
			}
		}
	}
	return a.extract(slices.DeleteFunc(paths, func(d *derivation) bool { return d.unfit != nil }))
}

// place returns that of the VARIANT's values.
func (d *derivation) place() pages.Place {
	node := d.node
	for node.Leaf == nil {
		node = cmp.Or(node.Child(schema.VariantValue), node.Children[len(node.Children)-1])
	}
	place := d.slice.under(node)[0].Page.Place()
	place.Page, place.Offset = -1, -1
	return place
}

// fail gives the batch an error of the file's, unless it has one.
func (d *derivation) fail(err error) { d.unfit = cmp.Or(d.unfit, err) }

func (d *derivation) failAsMalformed(err error) {
	if unsupported, ok := errors.AsType[unshred.UnsupportedError](err); ok {
		d.fail(&pages.UnsupportedError{Place: d.place(), Feature: unsupported.Error()})
	}
	d.fail(&pages.CorruptError{Place: d.place(), Code: pages.BadVariant, Detail: err.Error()})
}

// fits reports whether the offsets of a type can count some bytes.
func (d *derivation) fits(bytes int64, t arrow.DataType) bool {
	if bytes > math.MaxInt32 && !hasLargeOffsets(t) {
		d.fail(&pages.LimitError{Place: d.place(), Option: limit.WithLargeOffsets, Detail: "a VARIANT has more bytes than 32-bit offsets can count"})
	}
	return d.unfit == nil
}

// commit allocates the buffers of a plan for the batch.
func (d *derivation) commit(plan *backend.Plan) error {
	plan.Allocator = d.options.Allocator
	block, err := plan.Commit(d.q)
	if err == nil {
		d.batch.Block.Keep(block)
		block.Release()
	}
	return err
}

// rebuild takes the columns to the host, and the values back.
func (d *derivation) rebuild() error {
	if d.unfit != nil {
		return nil
	}
	stored, err := hostcopy.DownloadArray(d.q, d.sources[0], hostmem.Pooled)
	if err != nil {
		return err
	}
	defer stored.Release()
	c, err := unshred.Rebuild(stored.(*array.Struct), d.node.Derived.Steps, d.node.Derived.Part)
	if err != nil {
		d.failAsMalformed(err)
		return nil
	}
	if d.q.Device().IsGPU() {
		d.options.Stats.HostRebuilt.Add(d.array.Len - c.Nulls)
	}
	var u uploads
	if d.node.Field.Nullable && c.Nulls > 0 {
		d.array.Nulls = c.Nulls
		u.add(&d.array.Buffers[column.ValidityBuffer], c.Validity)
	}
	fields := schema.Children(d.node.Field.Type)
	if fields == nil {
		d.addStrings(&u, d.array, &c.Values)
	}
	for _, f := range fields {
		child := d.newArray(f.Type, uint64(d.array.Len))
		child.Block, d.array.Children = d.batch.Block, append(d.array.Children, child)
		d.addStrings(&u, child, map[string]*unshred.Strings{schema.VariantMetadata: &c.Metadata, schema.VariantValue: &c.Values}[f.Name])
	}
	err = d.commit(&u.plan)
	for i := 0; i < len(u.buffers) && err == nil; i++ {
		err = backend.Upload(d.q, u.buffers[i].Data, u.contents[i])
	}
	return cmp.Or(err, d.q.Wait())
}

// uploads is buffers and what they are to hold.
type uploads struct {
	plan     backend.Plan
	buffers  []*column.Buffer
	contents [][]byte
}

// add pads the content with zeros, as a bitmap must be.
func (u *uploads) add(buffer *column.Buffer, content []byte) {
	buffer.Size = int64(len(content))
	content = append(content, make([]byte, -len(content)&(backend.Alignment-1))...)
	backend.Reserve(&u.plan, &buffer.Data, int64(len(content)))
	u.buffers, u.contents = append(u.buffers, buffer), append(u.contents, content)
}

func (d *derivation) addStrings(u *uploads, a *column.Array, s *unshred.Strings) {
	if !d.fits(int64(len(s.Data)), a.Type) {
		return
	}
	offsets := kernel.Bytes(s.Offsets)
	if !hasLargeOffsets(a.Type) {
		narrow := make([]int32, len(s.Offsets))
		for i, offset := range s.Offsets {
			narrow[i] = int32(offset)
		}
		offsets = kernel.Bytes(narrow)
	}
	a.Buffers = a.Buffers[:column.BytesBuffer+1]
	u.add(&a.Buffers[column.OffsetsBuffer], offsets)
	u.add(&a.Buffers[column.BytesBuffer], s.Data)
}
