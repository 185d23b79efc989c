package pqgpu_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestThreeOf400RemoteColumnsTakeThreeRoundTrips(t *testing.T) {
	const columns, groups, rows = 400, 10, 500
	var wide testfile.File
	var group testfile.RowGroup
	for c := range columns {
		wide.Schema = append(wide.Schema, testfile.Required(fmt.Sprint("column", c), types.Int64))
		page := testfile.DataPage(encodings.Plain, rows, testfile.Plain(slices.Repeat(all(int64(c)), rows)...))
		group = append(group, testfile.Chunk{Pages: all(page)})
	}
	wide.RowGroups = slices.Repeat(all(group), groups)
	data := wide.Bytes()
	eachBackend(t, func(t rig) {
		// The delay only has to outlast the start of a round's other requests.
		b := &bucket{objects: map[string][]byte{"wide": data}, delay: 150 * time.Millisecond}
		r := t.read(t.dataset(b, "wide"), pqgpu.WithColumns("column3", "column200", "column399"))
		if b.depth != 3 || r.numRows() != groups*rows || b.bytes > len(data)/10 {
			t.Errorf("%d rows took %d round trips in sequence, and %d of %d bytes", r.numRows(), b.depth, b.bytes, len(data))
		}
	})
}

func manyFiles(n int) map[string][]byte {
	objects, data := map[string][]byte{}, ids(0, 3)
	for i := range n {
		objects[fmt.Sprintf("t/%04d", i)] = data
	}
	return objects
}

func TestFootersAreReadAFewDozenAtATime(t *testing.T) {
	b := &bucket{objects: manyFiles(10 * store.Requests), delay: 30 * time.Millisecond}
	synctest.Test(t, func(t *testing.T) {
		columntest.Must(rig{T: t}.dataset(b, "t/").Schema(t.Context()))
	})
	if b.most != store.Requests || b.depth != 1+10 {
		t.Errorf("%d requests at once, and %d in sequence", b.most, b.depth)
	}
	b.delay = time.Millisecond
	r := rig{T: t, backend: pqgpu.CPU}
	if got := r.read(r.dataset(b, "t/")); b.most < store.Requests || got.numRows() != 3*len(b.objects) {
		t.Errorf("%d requests at once, for %d rows", b.most, got.numRows())
	}
}

func TestIndexesAreReadAFewDozenAtATime(t *testing.T) {
	// The middle column's bloom filter keeps the others too far apart for one request.
	const rows = `[{"a":1,"pad":"x","b":1},{"a":3,"pad":"y","b":3}]`
	schema := arrow.NewSchema(all(nullable("a", int64Type), nullable("pad", stringType), nullable("b", int64Type)), nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	data := written(columntest.Must(record, err), parquet.WithBloomFilterEnabled(true), parquet.WithBloomFilterNDV(50_000))
	b := &bucket{objects: manyFiles(2 * store.Requests), delay: 5 * time.Millisecond}
	for name := range b.objects {
		b.objects[name] = data
	}
	r := rig{T: t, backend: pqgpu.CPU}
	if got := r.read(r.dataset(b, "t/"), where("a = 2 or b = 2")); b.most > store.Requests || got.stats.RowGroupsSkipped != 2*store.Requests {
		t.Errorf("%d requests at once, with %+v", b.most, got.stats)
	}
}

// More requests hang than a GPU has pinned buffers.
func TestAStoreThatHangsHoldsUpNoOtherReadAndSeesCancellation(t *testing.T) {
	eachBackend(t, func(t rig) {
		b, hanging := &bucket{objects: manyFiles(store.Requests)}, make(chan struct{}, store.Requests)
		d := t.dataset(b, "t/")
		columntest.Must(d.Schema(t.Context()))
		b.before = func(ctx context.Context, _ string, _ int64) error {
			hanging <- struct{}{}
			<-ctx.Done()
			return ctx.Err()
		}
		ctx, cancel := context.WithCancel(t.Context())
		reader := columntest.Must(d.Records(ctx, pqgpu.WithBackend(t.backend)))
		defer reader.Release()
		for range store.Requests {
			<-hanging
		}
		t.expect(ids(0, 2), "[0,1]")
		if cancel(); reader.Next() || !errors.Is(reader.Err(), context.Canceled) {
			t.Errorf("got the error %v", reader.Err())
		}
	})
}

func TestAFailedRequestEndsTheRead(t *testing.T) {
	dropped := errors.New("dropped")
	eachBackend(t, func(t rig) {
		b := &bucket{objects: manyFiles(9), before: func(_ context.Context, name string, offset int64) error {
			if name == "t/0005" && offset > 0 {
				return dropped
			}
			return nil
		}}
		err := t.try(t.dataset(b, "t/")).err
		if mentions(t, err, "t/0005"); !errors.Is(err, dropped) {
			t.Errorf("got the error %v", err)
		}
	})
}
