package selection

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// projection drops what only the filter needed.
type projection struct {
	// widened is the maps that lose their keys or values and become large lists.
	// Their offsets have 32 bits until queue has run.
	widened []*column.Array
	wide    []kernel.Ptr[int64]
}

func (p *projection) reserve(plan *backend.Plan) {
	p.wide = make([]kernel.Ptr[int64], len(p.widened))
	for i, a := range p.widened {
		backend.Reserve(plan, &p.wide[i], a.Len+1)
	}
}

func (p *projection) queue(q backend.Queue) {
	var jobs []gather.FixedJob
	for i, a := range p.widened {
		offsets, out := &a.Buffers[1], kernel.Ptr[byte](p.wide[i])
		jobs = gather.AppendFixed(jobs, gather.FixedJob{
			Source: gather.Source{Data: offsets.Data, Size: uint64(offsets.Size), Width: 4},
			Span:   gather.Span{To: uint64(a.Len + 1)},
			Out:    out, Width: 8, Conversion: gather.LittleEndian, // Widening cannot fail, so it needs no status.
		})
		*offsets = column.Buffer{Data: out, Size: 8 * (a.Len + 1)}
	}
	backend.Run(q, gather.Fixed, jobs)
}

// arrays returns those of the wanted fields, without the fields inside
// them that only the filter needed. Fields that share a name pair up in order.
func (p *projection) arrays(arrays []*column.Array, have, want []arrow.Field) ([]*column.Array, error) {
	places := make(map[string][]int, len(have))
	for i, f := range have {
		places[f.Name] = append(places[f.Name], i)
	}
	kept := make([]*column.Array, len(want))
	for i, f := range want {
		left := places[f.Name]
		if len(left) == 0 {
			return nil, fmt.Errorf("filter: the batch has no field %q to keep", f.Name)
		}
		var err error
		if kept[i], err = p.narrow(arrays[left[0]], f.Type); err != nil {
			return nil, err
		}
		places[f.Name] = left[1:]
	}
	return kept, nil
}

func (p *projection) narrow(src *column.Array, t arrow.DataType) (_ *column.Array, err error) {
	a := *src
	a.Type = t
	have, want := column.Storage(src.Type), column.Storage(t)
	switch from, to := fieldsOf(have), fieldsOf(want); {
	case arrow.TypeEqual(have, want):
	case have.ID() == arrow.STRUCT && want.ID() == arrow.STRUCT:
		a.Children, err = p.arrays(src.Children, from, to)
	case have.ID() == arrow.MAP && want.ID() == arrow.LARGE_LIST:
		a.Buffers, p.widened = slices.Clone(src.Buffers), append(p.widened, &a)
		fallthrough
	case len(to) == 1 && (have.ID() == want.ID() || have.ID() == arrow.MAP && want.ID() == arrow.LIST):
		a.Children = slices.Clone(src.Children)
		a.Children[0], err = p.narrow(src.Children[0], to[0].Type)
	default:
		err = fmt.Errorf("filter: cannot keep a %s as a %s", src.Type, t)
	}
	return &a, err
}

func fieldsOf(t arrow.DataType) []arrow.Field {
	if nested, ok := column.Storage(t).(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}
