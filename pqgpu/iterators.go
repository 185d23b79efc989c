package pqgpu

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/read/gostruct"
)

// Source is a [File] or a [Dataset].
type Source interface {
	Records(ctx context.Context, options ...ReadOption) (*RecordReader, error)
	Batches(ctx context.Context, options ...ReadOption) (*BatchReader, error)

	plan(ctx context.Context, s *readSettings, records bool) (planned, error)
	isSplit() bool
	keys() []string // the partition columns
	mayBeFar() bool
	structPlans() *gostruct.Plans
}

func (f *File) mayBeFar() bool    { return f.source.Link.MayBeFar() }
func (d *Dataset) mayBeFar() bool { return d.files.Link().MayBeFar() }

func (f *File) structPlans() *gostruct.Plans    { return f.structs }
func (d *Dataset) structPlans() *gostruct.Plans { return d.structs }

func (*File) keys() []string      { return nil }
func (d *Dataset) keys() []string { return d.files.Keys() }

func (*File) isSplit() bool      { return false }
func (d *Dataset) isSplit() bool { return d.files.IsSplit() }

// Records is [File.Records] as a loop, each run of which is a new read. An error comes last, with no
// record. A record is valid until the loop moves on, unless it is retained, and leaving the loop ends the read.
func Records(ctx context.Context, source Source, options ...ReadOption) iter.Seq2[arrow.RecordBatch, error] {
	return each(func() (*RecordReader, error) { return source.Records(ctx, options...) }, (*RecordReader).RecordBatch)
}

// Batches is like [Records] for batches that stay on the device: see [File.Batches].
func Batches(ctx context.Context, source Source, options ...ReadOption) iter.Seq2[*arrowdev.Batch, error] {
	return each(func() (*BatchReader, error) { return source.Batches(ctx, options...) }, (*BatchReader).Batch)
}

func each[R arrowdev.Reader, T any](start func() (R, error), current func(R) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		reader, err := start()
		if err == nil {
			defer reader.Release()
			for reader.Next() {
				if !yield(current(reader), nil) {
					return
				}
			}
			err = reader.Err()
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}
