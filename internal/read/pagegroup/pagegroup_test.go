package pagegroup_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/pagegroup"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// cut is what a group has.
type cut struct {
	ranges       int
	rows, memory int64
}

// groupsOf cuts some ranges into groups under a memory limit.
func groupsOf(t *testing.T, device backend.Device, ranges []plan.Range, memory int64) (cuts []cut) {
	ctx, held := kerneltest.Context(t), account.Open(1<<40, nil)
	options := &pagegroup.Options{
		Options: fetch.Options{Limits: limit.Default, Allocator: hostmem.PooledInHeap, Stats: new(plan.Stats)},
		Memory:  func() int64 { return memory }, Device: func(pagegroup.Extent) backend.Device { return device },
	}
	grouper := pagegroup.New(ctx, pagegroup.NewFeed(ctx, plan.List(ranges, nil)), options, held.Grant(), decode.Unknown)
	q := columntest.Must(device.Queue(ctx))
	defer q.Close()
	for g := columntest.Must(grouper.Next(ctx)); g != nil; g = columntest.Must(grouper.Next(ctx)) {
		c := cut{memory: g.Memory()}
		rows, _, err := g.Measure(ctx, q)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range rows {
			c.ranges, c.rows = c.ranges+1, c.rows+r.Count()
			r.Release()
		}
		cuts = append(cuts, c)
	}
	if grouper.Close(); held.Used() != 0 {
		t.Errorf("%d bytes are still counted", held.Used())
	}
	return cuts
}

func TestSmallRowGroupsShareAGroupAcrossFiles(t *testing.T) {
	file := readtest.Counting(50, 1, 10).Bytes()
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		if got := groupsOf(t, device, slices.Concat(readtest.Ranges(file), readtest.Ranges(file)), 1<<30); len(got) != 1 || got[0].ranges != 100 {
			t.Errorf("got %v", got)
		}
	})
}

func TestALargeRowGroupIsCutIntoGroupsThatGrowAndShrink(t *testing.T) {
	const pages, rows = 200, 15_000
	var sizes []int64
	var sum int64
	for _, c := range groupsOf(t, backend.CPU(), readtest.Ranges(readtest.Counting(1, pages, rows).Bytes()), 1<<30) {
		sizes, sum = append(sizes, c.rows), sum+c.rows
	}
	if largest := slices.Max(sizes); sum != pages*rows || sizes[0] >= largest || sizes[len(sizes)-1] >= largest || largest > sum/4 {
		t.Errorf("got groups of %v rows", sizes)
	}
}

// The footer makes the pages seem alike, but nearly all bytes are in the first rows of one column and the last of another.
func TestGroupsFitTheLimitHoweverSkewedThePages(t *testing.T) {
	const memory, pages = 2 << 20, 120
	file := tf.File{
		Schema:    []tf.Node{tf.Required("a", parquet.Types.ByteArray), tf.Required("b", parquet.Types.ByteArray)},
		RowGroups: []tf.RowGroup{make(tf.RowGroup, 2)},
	}
	for i := range 2 * pages {
		chunk, value := &file.RowGroups[0][i/pages], "x"
		if i < 20 || i >= 2*pages-20 {
			value = strings.Repeat("y", 5000)
		}
		chunk.Pages = append(chunk.Pages, tf.PlainPage(slices.Repeat([]string{value}, 10)...))
	}
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		var sum int64
		cuts := groupsOf(t, device, readtest.Ranges(file.Compressed(compress.Codecs.Snappy).Bytes()), memory)
		for _, c := range cuts {
			if sum += c.rows; c.memory > memory/8 {
				t.Errorf("a group takes %d bytes", c.memory)
			}
		}
		if sum != 10*pages || len(cuts) > 40 {
			t.Errorf("got %v", cuts)
		}
	})
}
