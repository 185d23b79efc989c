package slice

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// unifier gives joined dictionary arrays one dictionary, which has each value once, in the order first seen. That
// takes a hash table, and so is the host's work on any device.
type unifier struct {
	places  map[string]int32
	values  []string
	indices []int32
}

// onHost is a part of a dictionary array where the host can read it.
type onHost struct {
	elements
	indices, validity []byte
	entries           [][]byte // the buffers of its dictionary
}

// fewEntries is how many a joined dictionary may have beyond four for each index, before it loses those that no index uses.
const fewEntries = 4 << 10

func (s *slicer) joinDictionaries(a *column.Array, parts []elements, width int64) error {
	t := column.Storage(a.Type).(*arrow.DictionaryType)
	layout, err := column.LayoutOf(t.ValueType)
	if err != nil {
		return err
	}
	if width != 4 || layout.Kind != column.FixedKind && layout.Kind != column.BinaryKind && layout.Kind != column.ViewKind {
		return fmt.Errorf("%w: joining arrays of type %s", errors.ErrUnsupported, t)
	}
	all, entries := make([]onHost, len(parts)), int64(0)
	for i, p := range parts {
		all[i] = onHost{elements: p, indices: s.read(part(p.Buffers[column.ValuesBuffer], 4*p.from, 4*p.to))}
		if entries += p.Dictionary.Len; p.Nulls > 0 {
			all[i].validity = s.read(p.Buffers[column.ValidityBuffer])
		}
		for _, buffer := range p.Dictionary.Buffers {
			all[i].entries = append(all[i].entries, s.read(buffer))
		}
	}
	s.afterRead = append(s.afterRead, func() (err error) {
		u := unifier{places: map[string]int32{}, indices: make([]int32, 0, a.Len)}
		for i := range all {
			u.add(&all[i], layout, s.options.KeepUnused || t.Ordered || entries <= 4*a.Len+fewEntries)
		}
		if len(u.values) == 0 && a.Len > 0 && a.Buffers[column.ValidityBuffer].Size == 0 {
			return errors.New("dictionary indices without a dictionary")
		}
		s.write(&a.Buffers[column.ValuesBuffer], kernel.Bytes(u.indices))
		a.Dictionary, err = s.dictionary(parts[0].Dictionary.Type, layout, u.values)
		return err
	})
	return nil
}

// read returns a buffer's bytes, as they are after the next wait.
func (s *slicer) read(b column.Buffer) []byte {
	if b.Size == 0 || !s.Queue.Device().IsGPU() {
		return b.Data.Slice(int(b.Size))
	}
	return backend.Read(s.Queue, b.Data, int(b.Size))
}

func (s *slicer) write(b *column.Buffer, data []byte) {
	s.Reserve(b, int64(len(data)), int64(len(data)))
	s.Later(func() error {
		s.Queue.Write(b.Data, data)
		return nil
	})
}

func (p *onHost) isValid(i int) bool {
	bit := p.from + int64(i)
	return p.validity == nil || p.validity[bit/8]>>(bit%8)&1 != 0
}

func (p *onHost) entry(i int64, l column.Layout) []byte {
	switch {
	case l.Kind == column.FixedKind:
		return p.entries[column.ValuesBuffer][i*l.Width:][:l.Width]
	case l.Kind == column.ViewKind:
		view := &kernel.As[arrow.ViewHeader](p.entries[column.ViewsBuffer])[i]
		if view.IsInline() {
			return view.InlineBytes()
		}
		return p.entries[column.DataBuffers+view.BufferIndex()][view.BufferOffset():][:view.Len()]
	case l.Width == 4:
		offsets := kernel.As[int32](p.entries[column.OffsetsBuffer])
		return p.entries[column.BytesBuffer][offsets[i]:offsets[i+1]]
	}
	offsets := kernel.As[int64](p.entries[column.OffsetsBuffer])
	return p.entries[column.BytesBuffer][offsets[i]:offsets[i+1]]
}

// add takes a part's entries, all or only those that it uses, and its indices. A null's index is 0.
func (u *unifier) add(p *onHost, l column.Layout, all bool) {
	const used = 1
	indices, moved := kernel.As[int32](p.indices), make([]int32, p.Dictionary.Len)
	for i := 0; i < len(indices) && !all; i++ {
		if p.isValid(i) {
			moved[indices[i]] = used
		}
	}
	for i := range moved {
		if !all && moved[i] != used {
			continue
		}
		value := p.entry(int64(i), l)
		place, seen := u.places[string(value)]
		if !seen {
			place, u.values = int32(len(u.values)), append(u.values, string(value))
			u.places[u.values[place]] = place
		}
		moved[i] = place
	}
	for i, index := range indices {
		if u.indices = append(u.indices, 0); p.isValid(i) {
			u.indices[len(u.indices)-1] = moved[index]
		}
	}
}

// dictionary plans an array of some values.
func (s *slicer) dictionary(t arrow.DataType, l column.Layout, values []string) (*column.Array, error) {
	a := s.Array(t, int64(len(values)), l)
	var data []byte
	offsets, views := make([]int64, 1, len(values)+1), make([]arrow.ViewHeader, 0)
	for _, value := range values {
		if l.Kind == column.ViewKind {
			var view arrow.ViewHeader
			if view.SetString(value); !view.IsInline() {
				view.SetIndexOffset(0, int32(len(data)))
			}
			views = append(views, view)
		}
		data = append(data, value...)
		offsets = append(offsets, int64(len(data)))
	}
	if l.Kind != column.FixedKind && l.Width != 8 && len(data) > mostOffset {
		return nil, ErrTooLarge
	}
	switch {
	case l.Kind == column.ViewKind:
		a.Buffers = append(a.Buffers, column.Buffer{})
		s.write(&a.Buffers[column.ViewsBuffer], kernel.Bytes(views))
	case l.Kind == column.BinaryKind && l.Width == 8:
		s.write(&a.Buffers[column.OffsetsBuffer], kernel.Bytes(offsets))
	case l.Kind == column.BinaryKind:
		narrow := make([]int32, len(offsets))
		for i, offset := range offsets {
			narrow[i] = int32(offset)
		}
		s.write(&a.Buffers[column.OffsetsBuffer], kernel.Bytes(narrow))
	}
	s.write(&a.Buffers[len(a.Buffers)-1], data)
	return a, nil
}
