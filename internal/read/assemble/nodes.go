package assemble

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
)

// arrayAndBuffers has room for an array's buffers, which must not move: plans hold the addresses of their fields.
type arrayAndBuffers struct {
	array   column.Array
	buffers [3]column.Buffer
}

func (b *builder) newArray(t arrow.DataType, length uint64) *column.Array {
	if len(b.unused) == 0 {
		b.unused = make([]arrayAndBuffers, max(len(b.slice.Columns), 1))
	}
	next := &b.unused[0]
	next.array = column.Array{Type: t, Len: int64(length), Buffers: next.buffers[:1], Device: b.batch.Device}
	b.arrays, b.unused = append(b.arrays, &next.array), b.unused[1:]
	return &next.array
}

// addBuffer gives an array its next buffer.
func (b *builder) addBuffer(array *column.Array, size int64, zeroed bool) *column.Buffer {
	array.Buffers = append(array.Buffers, column.Buffer{Size: size})
	buffer := &array.Buffers[len(array.Buffers)-1]
	if zeroed {
		backend.ReserveZeroed(b.out, &buffer.Data, size)
	} else {
		backend.Reserve(b.out, &buffer.Data, size)
	}
	return buffer
}

// parent is what an array needs to know of those above it.
type parent struct {
	def uint8 // a slot of the parent is valid, or has elements, from this level up
	// inStruct says that a nullable struct is above, with no list between. The
	// validity of the nearest is valid, which is nil if it has no nulls.
	inStruct bool
	valid    *column.Buffer
}

// array plans a node's array and those below it.
func (b *builder) array(node *schema.Node, above parent) *column.Array {
	if node.Derived != nil {
		return b.derived(node)
	}
	segments, t := b.slice.under(node), b.slice.storage(node)
	array := b.newArray(node.Field.Type, countSlots(segments, node.Depth))
	if t.ID() == arrow.NULL {
		array.Nulls, array.Buffers = array.Len, nil
		return array
	}

	// Only a map's key is optional in Parquet and yet not nullable in Arrow.
	mapKey := !node.Field.Nullable && node.Def > above.def
	isStruct := t.ID() == arrow.STRUCT
	covers := above.inStruct && !node.Field.Nullable && !isStruct
	present := b.bitmap(array, node, segments, covers)
	if covers && present != nil {
		b.cover(array, segments, above.valid, present)
	}
	if node.Leaf == nil && !isStruct {
		b.list(array, node, present, mapKey)
		array.Children = []*column.Array{b.array(node.Children[0], parent{def: node.Def + 1})}
		return array
	}
	if present != nil || mapKey {
		b.fromLevels(node, segments, nesting.BuildJob{MapKey: mapKey}, present, nil)
	}
	if node.Leaf != nil {
		b.leaf(array, t, target{leaf: node.Leaf, segments: segments, depth: int(node.Depth), present: present})
	}
	if above.def = node.Def; node.Field.Nullable {
		above.inStruct, above.valid = true, present
	}
	for _, child := range node.Children {
		array.Children = append(array.Children, b.array(child, above))
	}
	return array
}

// cover checks a required field's bitmap against its struct's.
func (b *builder) cover(array *column.Array, segments []measure.Segment, valid, present *column.Buffer) {
	status := b.newStatuses(segments[:1])
	b.later(func() {
		b.covers = append(b.covers, nesting.CoverJob{
			Parent: kernel.Ptr[uint32](address(valid)), Field: kernel.Ptr[uint32](present.Data),
			Status: b.status(status), Slots: uint64(array.Len),
		})
	})
}

// bitmap plans the bits of the slots that reach a node's definition level, or
// returns nil if all do or nothing needs them. A leaf that is not nullable needs
// them too, privately, since it has slots without values below null parents, and
// so does a list that must cover its struct.
func (b *builder) bitmap(array *column.Array, node *schema.Node, segments []measure.Segment, covers bool) *column.Buffer {
	var levels, values int64
	for i := range segments {
		levels += int64(segments[i].To.Levels - segments[i].From.Levels)
		values += int64(segments[i].Values())
	}
	switch {
	case values == levels, node.Leaf != nil && values == array.Len, node.Leaf == nil && !node.Field.Nullable && !covers:
		return nil
	case !node.Field.Nullable:
		private := new(column.Buffer)
		backend.ReserveZeroed(&b.scratch, &private.Data, bits.Size(array.Len))
		return private
	}
	validity, count := &array.Buffers[0], int64(len(b.counted))
	validity.Size, b.counted = bits.Size(array.Len), append(b.counted, array)
	backend.ReserveZeroed(b.out, &validity.Data, validity.Size)
	b.later(func() { b.count = bits.AppendCount(b.count, validity.Data, array.Len, b.ones.Add(count)) })
	return validity
}

// list plans a list's offsets. Every column in the list implies them, so each
// writes its own, and all are checked against the first.
func (b *builder) list(array *column.Array, node *schema.Node, validity *column.Buffer, mapKey bool) {
	t := schema.Storage(node.Field.Type)
	large, size := hasLargeOffsets(t), fixedSize(t)
	bytes := (array.Len + 1) * int64(offsetWidth(t))
	var first *column.Buffer
	for leaf := range leaves(node) {
		own := new(column.Buffer)
		if first == nil && size == 0 {
			own = b.addBuffer(array, bytes, false)
		} else {
			backend.Reserve(&b.scratch, &own.Data, bytes)
		}
		if first == nil {
			first = own
		}
		segments := b.slice.Columns[leaf.Index]
		job := nesting.BuildJob{Offsets: nesting.Offsets{Large: large}, FixedSize: size > 0, MapKey: mapKey}
		b.fromLevels(node, segments, job, validity, own)
		validity = nil

		status := b.newStatuses(segments[:1])
		b.later(func() {
			b.check = nesting.AppendCheck(b.check, nesting.CheckJob{
				Offsets: nesting.Offsets{Data: own.Data, Large: large},
				Twin:    nesting.Offsets{Data: first.Data, Large: large},
				Status:  b.status(status), Size: size,
				Lists: uint64(array.Len), Children: countSlots(segments, node.Depth+1),
			})
		})
	}
}

// fromLevels completes a job for each segment. Either buffer may be nil.
func (b *builder) fromLevels(
	node *schema.Node, segments []measure.Segment, job nesting.BuildJob, validity, offsets *column.Buffer,
) {
	status, depth := b.newStatuses(segments), int(node.Depth)
	leaf := segments[0].Page.Chunk.Leaf
	b.rules.Add(leaf)
	b.later(func() {
		job.Rules = b.rules.Of(leaf).Add(int64(depth) * (int64(leaf.MaxDef) + 1))
		job.Def, job.Validity, job.Offsets.Data = uint32(node.Def), kernel.Ptr[uint32](address(validity)), address(offsets)
		for i := range segments {
			s := &segments[i]
			job.Levels, job.From, job.To = s.Page.Levels, s.From.Levels, s.To.Levels
			job.Status, job.Last = b.status(status+i), i == len(segments)-1
			b.build = append(b.build, job)
			if job.Slot += s.Slots(depth); offsets != nil {
				job.Child += s.Slots(depth + 1)
			}
		}
	})
}

func address(buffer *column.Buffer) kernel.Ptr[byte] {
	if buffer == nil {
		return 0
	}
	return buffer.Data
}
