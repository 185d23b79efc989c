package tensor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/dense"
)

// source is a column as lists, lists within those and so on, and the numbers within the last.
type source struct {
	Column
	levels  []level
	numbers *column.Array
}

// level is one array of lists.
type level struct {
	dense.Level
	array  *column.Array
	length int64 // that the options give its lists, or 0
	equal  bool  // all that are not null have Size elements
	shaped fixedShape
}

// fixedShape is the metadata of Arrow's extension type fixed_shape_tensor.
type fixedShape struct {
	Shape       []int64 `json:"shape"`
	Permutation []int   `json:"permutation"`
}

func (s *source) describe(c Column, o *Options) error {
	s.Column = c
	field, length := c.Field, o.Length
	for s.numbers = c.Array; ; s.numbers = s.numbers.Children[0] {
		a, t := s.numbers, column.Storage(s.numbers.Type)
		list, isList := t.(arrow.ListLikeType)
		switch {
		case t.ID() == arrow.MAP || !isList && elementOf(t) == nil:
			return fmt.Errorf("%w: a tensor holds numbers, Booleans or times, or lists of them, and not %v", errors.ErrUnsupported, a.Type)
		case a.Nulls > 0 && o.Fill == nil && !o.Mask:
			return fmt.Errorf("%d values of type %v are null: give a value to fill in", a.Nulls, a.Type)
		case !isList && length != 0 && len(s.levels) == 0 && !o.Matrix:
			return fmt.Errorf("%v is no list, and so takes no length", a.Type)
		case !isList:
			return nil
		}
		l := level{Level: levelOf(a), array: a, length: length}
		if l.Offsets == 0 && length == 0 {
			l.shaped = fixedShapeOf(field, a.Type, int64(l.Own))
		}
		s.levels, field, length = append(s.levels, l), list.ElemField(), 0
	}
}

// levelOf describes an array of lists to the stages.
func levelOf(a *column.Array) dense.Level {
	layout, _ := column.LayoutOf(a.Type)
	if layout.Kind == column.FixedListKind {
		return dense.Level{Validity: validity(a), Own: uint64(layout.Width)}
	}
	return dense.Level{Validity: validity(a), Offsets: a.Buffers[column.OffsetsBuffer].Data, Width: uint32(layout.Width)}
}

// fixedShapeOf returns that of lists of some size, if they have one that is sound.
func fixedShapeOf(f arrow.Field, t arrow.DataType, size int64) (s fixedShape) {
	name, _ := f.Metadata.GetValue("ARROW:extension:name")
	text, _ := f.Metadata.GetValue("ARROW:extension:metadata")
	if registered, ok := t.(arrow.ExtensionType); ok {
		name, text = registered.ExtensionName(), registered.Serialize()
	}
	if name != "arrow.fixed_shape_tensor" || json.Unmarshal([]byte(text), &s) != nil {
		return fixedShape{}
	}
	sound, order, elements := len(s.Permutation) == 0 || len(s.Permutation) == len(s.Shape), slices.Sorted(slices.Values(s.Permutation)), 1.0
	for i, each := range s.Shape {
		sound, elements = sound && each > 0 && (len(order) == 0 || order[i] == i), elements*float64(each)
	}
	if !sound || elements != float64(size) {
		return fixedShape{}
	}
	return s
}

// dimensions returns the sizes and strides of the level's, given the stride of the one before.
func (l *level) dimensions(outer int64) (sizes, strides []int64) {
	stored := l.shaped.Shape
	if stored == nil {
		stored = []int64{int64(l.Size)}
	}
	for i := range stored {
		if len(l.shaped.Permutation) > 0 {
			i = l.shaped.Permutation[i]
		}
		sizes, strides = append(sizes, stored[i]), append(strides, max(outer/product(stored[:i+1]), 1))
	}
	return sizes, strides
}

func (s *source) rowSize() float64 {
	size := 1.0
	for _, l := range s.levels {
		size *= float64(l.Size)
	}
	return size
}

// isDense reports whether the numbers already are a tensor of some type.
func (s *source) isDense(t arrow.DataType) bool {
	own := column.Storage(s.numbers.Type)
	return !s.hasGaps() && own.ID() != arrow.BOOL && !arrow.IsDecimal(own.ID()) && elementOf(own).ID() == t.ID()
}

// hasGaps reports whether there are nulls, or lists to pad or to cut.
func (s *source) hasGaps() bool {
	return s.numbers.Nulls > 0 || slices.ContainsFunc(s.levels, func(l level) bool { return !l.equal || l.array.Nulls > 0 })
}

// measure gives each level its size. It asks the device for those that are not known.
func measure(ctx context.Context, device backend.Device, sources []source) error {
	var unknown []*level
	var columns []Column
	for i := range sources {
		for j := range sources[i].levels {
			switch l := &sources[i].levels[j]; {
			case l.Offsets == 0 || l.array.ListSize > 0:
				size := l.Own + uint64(l.array.ListSize)
				l.fit(dense.Lengths{Least: size, Most: size})
			case l.length > 0:
				l.Size = uint64(l.length)
			default:
				unknown, columns = append(unknown, l), append(columns, sources[i].Column)
			}
		}
	}
	if unknown == nil {
		return nil
	}
	lengths, err := backend.WithQueue(ctx, device, func(q backend.Queue) ([][]dense.Lengths, error) { return lengthsOf(q, unknown) })
	for i := 0; i < len(unknown) && err == nil; i++ {
		all := dense.Merge(lengths[i])
		if unknown[i].fit(all); !unknown[i].equal && unknown[i].length == 0 {
			err = columns[i].blame(fmt.Errorf("the lists have unequal lengths, from %d to %d: pad them to a length, "+
				"or take their values and offsets", all.Least, all.Most))
		}
	}
	return err
}

func (l *level) fit(lengths dense.Lengths) {
	if l.Size = lengths.Most; l.length > 0 {
		l.Size = uint64(l.length)
	}
	l.equal = lengths.Least >= l.Size && lengths.Most == l.Size
}

func lengthsOf(q backend.Queue, levels []*level) (lengths [][]dense.Lengths, _ error) {
	var plan backend.Plan
	results := make([]kernel.Ptr[dense.Lengths], len(levels))
	for i, l := range levels {
		backend.Reserve(&plan, &results[i], dense.Tiles(l.array.Len))
	}
	block, err := plan.Commit(q)
	if err != nil {
		return nil, err
	}
	defer block.Release()
	var jobs []dense.MeasureJob
	for i, l := range levels {
		jobs = dense.AppendMeasure(jobs, l.Level, l.array.Len, results[i])
		lengths = append(lengths, backend.Read(q, results[i], int(dense.Tiles(l.array.Len))))
	}
	backend.Run(q, dense.Measure, jobs)
	return lengths, q.Wait()
}
