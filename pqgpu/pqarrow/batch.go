package pqarrow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
)

// record returns the next rows, or as many as are left.
func (s *stream) record(rows int64) (arrow.RecordBatch, error) {
	data := make([]arrow.ArrayData, 0, s.schema.NumFields())
	defer func() { releaseAll(data) }()
	err := s.take(context.Background(), rows, func(j joining, field int, pieces []piece) error {
		joined, err := j.join(s.schema.Field(field).Type, pieces)
		if err != nil {
			return s.inField(field, err)
		}
		data = append(data, joined)
		return nil
	})
	if err != nil {
		return nil, err
	}
	columns := toArrays(data)
	defer releaseAll(columns)
	return array.NewRecordBatch(s.schema, columns, -1), nil
}

// chunked returns the next rows of each field, or as many as are left.
func (s *stream) chunked(ctx context.Context, rows int64) ([]*arrow.Chunked, error) {
	data := make([][]arrow.ArrayData, s.schema.NumFields())
	defer func() {
		for _, chunks := range data {
			releaseAll(chunks)
		}
	}()
	err := s.take(ctx, rows, func(j joining, field int, pieces []piece) (err error) {
		data[field], err = j.chunks(s.schema.Field(field).Type, pieces)
		return s.inField(field, err)
	})
	if err != nil {
		return nil, err
	}
	return s.toChunked(data)
}

// toChunked makes arrays of each field's data. That runs the code of extension types,
// which is treated as arrow-go treats it: fields are side by side if Props.Parallel
// is set, and a panic becomes an error.
func (s *stream) toChunked(data [][]arrow.ArrayData) ([]*arrow.Chunked, error) {
	fields, errs := make([]*arrow.Chunked, len(data)), make([]error, len(data))
	build := func(i int) {
		defer func() {
			if cause := recover(); cause != nil {
				errs[i] = s.inField(i, fmt.Errorf("panic while reading: %v", cause))
			}
		}()
		chunks := toArrays(data[i])
		defer releaseAll(chunks)
		fields[i] = arrow.NewChunked(s.schema.Field(i).Type, chunks)
	}
	var building sync.WaitGroup
	for i := range data {
		if s.parallel {
			building.Go(func() { build(i) })
		} else {
			build(i)
		}
	}
	building.Wait()
	if err := errors.Join(errs...); err != nil {
		releaseAll(slices.DeleteFunc(fields, func(c *arrow.Chunked) bool { return c == nil }))
		return nil, err
	}
	return fields, nil
}

// chunks returns pieces as one chunk, because arrow-go does and programs read only
// Chunk(0). They stay apart where arrow-go gives several too, which is for
// dictionaries, and where they do not fit in one. The caller releases the chunks,
// after an error too.
func (j joining) chunks(t arrow.DataType, pieces []piece) (chunks []arrow.ArrayData, err error) {
	if t.ID() != arrow.DICTIONARY {
		joined, err := j.join(t, pieces)
		if err == nil {
			return []arrow.ArrayData{joined}, nil
		} else if !errors.Is(err, slice.ErrTooLarge) {
			return nil, err
		}
	}
	for i := range pieces {
		chunk, err := j.join(t, pieces[i:i+1])
		if err != nil {
			return chunks, err
		}
		chunks = append(chunks, chunk)
	}
	return chunks, nil
}

func (s *stream) inField(i int, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, slice.ErrTooLarge) {
		err = fmt.Errorf("%w (see %s and BatchSize)", err, forceLarge)
	}
	return fmt.Errorf("field %q: %w", s.schema.Field(i).Name, err)
}

func toArrays(data []arrow.ArrayData) []arrow.Array {
	arrays := make([]arrow.Array, len(data))
	for i := range data {
		arrays[i] = array.MakeFromData(data[i])
	}
	return arrays
}
