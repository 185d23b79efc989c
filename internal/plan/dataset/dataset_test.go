package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
)

// watched notes which files are read.
type watched struct {
	store.Files
	read sync.Map
}

func (w *watched) ReadRange(ctx context.Context, object store.Object, data []byte, offset int64) error {
	w.read.Store(object.Name, true)
	return w.Files.ReadRange(ctx, object, data, offset)
}

func listed(t *testing.T, s store.Store) *Dataset {
	found := columntest.Must(listing.List(t.Context(), s, []string{"."}, deltalog.Reader{Version: deltalog.Latest}))
	return columntest.Must(New(t.Context(), s, found, &Footers{Many: footer.Many{Limits: limit.Default}}))
}

// threeFiles returns a dataset in which each file has two row groups of ten rows.
func threeFiles(t *testing.T) (*Dataset, *watched) {
	file := &fstest.MapFile{Data: readtest.Counting(2, 1, 10).Bytes()}
	s := &watched{Files: store.Files{FS: fstest.MapFS{"k=1/a": file, "k=2/b": file, "k=3/c": file}}}
	return listed(t, s), s
}

// planned returns a query's ranges as text.
func planned(t *testing.T, d *Dataset, q Query) (*Plan, string) {
	p := columntest.Must(d.Plan(t.Context(), &q, 1<<30))
	var ranges []string
	for more := columntest.Must(p.Next(t.Context(), plan.All)); more != nil; more = columntest.Must(p.Next(t.Context(), plan.All)) {
		for _, r := range more {
			ranges = append(ranges, fmt.Sprintf("%s%d[%d:%d]", r.File.Source.Name[4:], r.RowGroup, r.From, r.To))
		}
	}
	return p, strings.Join(ranges, " ")
}

func TestRowsAndRowGroupsCountThroughTheFiles(t *testing.T) {
	d, _ := threeFiles(t)
	q := Everything()
	q.RowGroups, q.From, q.To = []int{5, 0, 1, 2}, 15, 32
	if _, got := planned(t, d, q); got != "a1[5:10] b0[0:10] c1[0:2]" {
		t.Errorf("got %s", got)
	}
	for _, groups := range [][]int{{6}, {-1}, {1, 1}} {
		q.RowGroups = groups
		if _, err := d.Plan(t.Context(), &q, 1<<30); err == nil {
			t.Errorf("row groups %v are planned", groups)
		}
	}
}

func TestFoldersRuleOutFilesUnopenedAndMaySettleTheFilter(t *testing.T) {
	for text, remains := range map[string]bool{"k = 2": false, "not (k != 2 or n < 5)": true} {
		d, s := threeFiles(t)
		q := Everything()
		q.Filters = []filter.Predicate{columntest.Must(filter.Parse(text))}
		p, got := planned(t, d, q)
		left := columntest.Must(columntest.Must(d.Plan(t.Context(), &q, math.MaxInt64)).Next(t.Context(), plan.All))[0].File.Filter
		if got != "b0[0:10] b1[0:10]" || p.Stats.FilesSkipped.Load() != 2 || (left != nil) != remains {
			t.Errorf("%s: got %s, %d files skipped, and the filter %v", text, got, p.Stats.FilesSkipped.Load(), left)
		}
		for name := range s.read.Range {
			if name != "k=2/b" {
				t.Errorf("%s: %s is read", text, name)
			}
		}
	}
}

func TestSplitsPlanTheSameRangesAfterARoundTrip(t *testing.T) {
	d, s := threeFiles(t)
	q := Everything()
	q.From, q.To = 3, 47
	whole, want := planned(t, d, q)
	var got []string
	splits := columntest.Must(d.Splits(t.Context(), 250, &q))
	for _, split := range splits {
		data := columntest.Must(split.Marshal())
		p, ranges := planned(t, columntest.Must(OpenSplit(s, columntest.Must(UnmarshalSplit(data)), d.footers.Footers)), Everything())
		if got = append(got, ranges); !p.output.Equal(whole.Schema()) {
			t.Errorf("a split has %v", p.output)
		}
		for i := range data {
			damaged := slices.Clone(data)
			damaged[i] ^= 1
			if _, err := UnmarshalSplit(damaged); err == nil {
				t.Fatalf("a change to byte %d goes unnoticed", i)
			}
		}
	}
	if len(splits) != 3 || strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s in three", got, want)
	}
}

func TestFootersBeyondTheBoundAreReadAgainAndNotKept(t *testing.T) {
	const files, memory = 200, 256 << 10
	s, file := store.Files{FS: fstest.MapFS{}}, &fstest.MapFile{Data: readtest.Counting(2, 1, 10).Bytes()}
	for i := range files {
		s.FS.(fstest.MapFS)[fmt.Sprint(i)] = file
	}
	d := listed(t, s)
	p, rows := columntest.Must(d.Plan(t.Context(), new(Everything()), memory)), 0.0
	for left := p.RowsLeft(); left > 0; left = p.RowsLeft() {
		if rows += plan.Rows(columntest.Must(p.Next(t.Context(), plan.All))); rows+p.RowsLeft() != 20*files {
			t.Fatalf("%v rows, and %v left", rows, p.RowsLeft())
		}
	}
	if size := d.footers.cache.Size(); size < memory/32 || size > memory/16 {
		t.Errorf("%d bytes of footers are kept", size)
	}
}
