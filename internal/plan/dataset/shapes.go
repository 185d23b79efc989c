package dataset

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// shape is the schemas of a read, which do not depend on the values in its filter. It never changes once it is made.
type shape struct {
	output   *arrow.Schema // the selected fields
	decoded  *arrow.Schema // those, and the filter's others
	schema   *arrow.Schema // of the batches
	fitted   *arrow.Schema // that files are fitted to: the same without views
	selected *schema.Tree  // of the fields that a single file stores, or nil if that is not known

	options schema.Options // as a Go type has chosen them
	kept    few[fittingKey, *fitting]
}

// Shapes keeps those of a file's or a dataset's last reads. Working one out takes longer than finding a row does.
type Shapes struct{ kept few[shapeKey, *shape] }

type shapeKey struct {
	chooser any
	given   *arrow.Schema
	text    string
}

// mostKeptFields bounds the memory of a shape that is kept. A read of more has far more else to do.
const mostKeptFields = 256

// reuse gives a plan the shape that one like it has had, or else has it set its output and decoded schemas. Files
// says all else that those depend on.
func (p *Plan) reuse(shapes *Shapes, files string, work func() error) (err error) {
	q := p.query
	options := q.Schema
	options.Matching = nil
	key := shapeKey{q.Chooser, q.Given.Schema, fmt.Sprintf("%s %#v %t %#v %#v %q %q %t %t %q %s", files, options,
		q.Given.IgnoreCase, q.Given.Names, q.Given.Defaults, q.Positions, q.FileNames, q.Views, q.Filters != nil, predicate.Columns(q.filter()), q.pathsKey())}
	if kept, ok := shapes.kept.values.Load(key); ok {
		p.shape = kept.(*shape)
		q.Schema = p.options
		return nil
	}
	p.shape = new(shape)
	if err := work(); err != nil {
		return err
	}
	if p.finishShape(); p.decoded.NumFields() <= mostKeptFields {
		shapes.kept.put(key, p.shape)
	}
	return nil
}

func (p *Plan) finishShape() {
	p.options, p.schema, p.fitted = p.query.Schema, p.query.batches(p.output), schema.WithoutViews(p.output)
}

// few is a map for any number of goroutines, which starts again once it has more than a few values.
type few[K comparable, V any] struct {
	values sync.Map
	count  atomic.Int32
}

func (f *few[K, V]) put(key K, value V) {
	const most = 16
	if f.count.Add(1) > most {
		f.values.Clear()
		f.count.Store(1)
	}
	f.values.Store(key, value)
}

func (f *few[K, V]) get(key K, work func() (V, error)) (V, error) {
	if value, ok := f.values.Load(key); ok {
		return value.(V), nil
	}
	value, err := work()
	if err == nil {
		f.put(key, value)
	}
	return value, err
}
