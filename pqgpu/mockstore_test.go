package pqgpu_test

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// bucket is an object store in memory that counts its requests.
type bucket struct {
	objects map[string][]byte
	delay   time.Duration
	// before, if set, runs at the start of each read.
	before func(ctx context.Context, name string, offset int64) error

	mu            sync.Mutex
	version       int
	opened        map[string]bool
	bytes         int
	lists         int
	running, most int
	// depth is the longest chain of requests of which each began after the last had ended.
	depth int
}

func (b *bucket) request() {
	b.mu.Lock()
	depth := b.depth + 1
	b.running++
	b.most = max(b.most, b.running)
	b.mu.Unlock()
	time.Sleep(b.delay)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running, b.depth = b.running-1, max(b.depth, depth)
}

func (b *bucket) object(name string) pqgpu.Object {
	return pqgpu.Object{Name: name, Size: int64(len(b.objects[name])), Version: strconv.Itoa(b.version)}
}

func (b *bucket) Stat(_ context.Context, name string) (pqgpu.Object, error) {
	if b.request(); b.objects[name] == nil {
		return pqgpu.Object{}, fs.ErrNotExist
	}
	return b.object(name), nil
}

func (b *bucket) List(_ context.Context, prefix string) iter.Seq2[pqgpu.Object, error] {
	return func(yield func(pqgpu.Object, error) bool) {
		b.request()
		b.mu.Lock()
		b.lists++
		b.mu.Unlock()
		for name := range b.objects {
			if strings.HasPrefix(name, prefix) && !yield(b.object(name), nil) {
				return
			}
		}
	}
}

func (b *bucket) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	if b.before != nil {
		if err := b.before(ctx, object.Name, offset); err != nil {
			return err
		}
	}
	now := b.object(object.Name)
	if b.request(); object.Size != now.Size || object.Version != "" && object.Version != now.Version {
		return pqgpu.ErrChanged
	}
	copy(data, b.objects[object.Name][offset:offset+int64(len(data))])
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opened == nil {
		b.opened = map[string]bool{}
	}
	b.opened[object.Name], b.bytes = true, b.bytes+len(data)
	return nil
}

func (t rig) dataset(store pqgpu.Store, paths ...string) *pqgpu.Dataset {
	t.Helper()
	d, err := pqgpu.OpenDataset(t.Context(), store, paths)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func nullable(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// fromJSON returns a file of some rows.
func fromJSON(rows string, fields ...arrow.Field) []byte {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	return written(columntest.Must(record, err))
}

// written takes over a record, and returns it as a file.
func written(record arrow.RecordBatch, properties ...parquet.WriterProperty) []byte {
	defer record.Release()
	var file bytes.Buffer
	w := columntest.Must(pqarrow.NewFileWriter(record.Schema(), &file, parquet.NewWriterProperties(properties...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	if record.NumRows() > 0 {
		columntest.Must(0, w.Write(record))
	}
	columntest.Must(0, w.Close())
	return file.Bytes()
}

// bothStores returns some files in a store that lists by prefix, and in one that has folders.
func bothStores(objects map[string][]byte) []pqgpu.Store {
	fsys := fstest.MapFS{}
	for name, data := range objects {
		fsys[name] = &fstest.MapFile{Data: data}
	}
	return []pqgpu.Store{&bucket{objects: objects}, pqgpu.FSStore(fsys)}
}

// givesOrRefuses checks a path's ids if want is a list. Otherwise opening it must fail, with want and some other words.
func (t rig) givesOrRefuses(store pqgpu.Store, path, want string, words ...string) {
	t.Helper()
	if d, err := pqgpu.OpenDataset(t.Context(), store, all(path)); want[0] != '[' {
		mentions(t, err, append(words, want)...)
	} else if err != nil {
		t.Errorf("%s: %v", path, err)
	} else {
		t.gives(d, want, pqgpu.WithColumns("id"))
	}
}
