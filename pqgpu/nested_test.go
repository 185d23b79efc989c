package pqgpu_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// fileOf returns a file of one row group, with a list of pages for each leaf.
func fileOf(nodes []testfile.Node, chunks ...[]testfile.Page) testfile.File {
	group := make(testfile.RowGroup, len(chunks))
	for i, pages := range chunks {
		group[i].Pages = pages
	}
	return testfile.File{Schema: nodes, RowGroups: []testfile.RowGroup{group}}
}

func all[T any](items ...T) []T { return items }

func TestTwoLevelList(t *testing.T) {
	list := testfile.Group("l", repetitions.Optional, testfile.Repeated("array", types.Int32)).Converted(schema.ConvertedTypes.List)
	reads(t, testfile.Column(list, ints(1, 2, 3).WithRep(1, 0, 1, 0, 0, 0).WithDef(2, 2, 2, 0, 1, 2)), "[[1,2],null,[],[3]]")
}

func TestTwoLevelListOfLists(t *testing.T) {
	inner := testfile.Group("array", repetitions.Repeated, testfile.Repeated("array", types.Int32)).Converted(schema.ConvertedTypes.List)
	list := testfile.Group("l", repetitions.Required, inner).Converted(schema.ConvertedTypes.List)
	reads(t, testfile.Column(list, ints(1, 2, 3).WithRep(2, 0, 2, 1, 1, 0).WithDef(2, 2, 2, 1, 2, 0)), "[[[1,2],[],[3]],[]]")
}

func TestRepeatedLeaf(t *testing.T) {
	page := ints(1, 2, 3).WithRep(1, 0, 1, 0, 0).WithDef(1, 1, 1, 0, 1)
	reads(t, testfile.Column(testfile.Repeated("r", types.Int32), page), "[[1,2],[],[3]]")
}

func TestUnannotatedRepeatedGroupOfOneField(t *testing.T) {
	page := ints(1, 2).WithRep(1, 0, 1, 0, 0).WithDef(2, 2, 1, 0, 2)
	reads(t, testfile.Column(testfile.Group("g", repetitions.Repeated, maybeNumber), page), `[[{"n":1},{"n":null}],[],[{"n":2}]]`)
}

// optionalKeys is {1: 10, 2: null}, null, {}, where the second key has a definition level.
func optionalKeys(def int) testfile.File {
	node := testfile.MapOf("m", repetitions.Optional, testfile.Optional("key", types.Int32), testfile.Optional("value", types.Int32))
	return fileOf(all(node),
		all(ints(1, 2).WithRep(1, 0, 1, 0, 0).WithDef(3, 3, def, 0, 1)),
		all(ints(10).WithRep(1, 0, 1, 0, 0).WithDef(3, 3, 2, 0, 1)))
}

func TestMapWithOptionalKeys(t *testing.T) {
	reads(t, optionalKeys(3), `[[{"key":1,"value":10},{"key":2,"value":null}],null,[]]`)
}

func TestMapWithNoValues(t *testing.T) {
	node := testfile.MapOf("m", repetitions.Optional, testfile.Required("key", types.Int32))
	reads(t, testfile.Column(node, ints(1, 2).WithRep(1, 0, 1, 0, 0).WithDef(2, 2, 2, 0, 1)), "[[1,2],null,[]]")
}

func TestSelectingOnlyTheKeysOfAMap(t *testing.T) {
	reads(t, optionalKeys(3), `[[{"key":1},{"key":2}],null,[]]`, pqgpu.WithColumns("m.key"))
}

func TestSelectingTwoFieldsOfAStructAndNotTheOneBetween(t *testing.T) {
	node := testfile.Group("p", repetitions.Optional,
		testfile.Required("a", types.Int32), testfile.Required("b", types.Int32), testfile.Optional("c", types.Int32))
	unreadable := ints().WithDef(1, 1, 0, 1)
	file := fileOf(all(node), all(ints(1, 2).WithDef(1, 1, 0, 1)), all(unreadable), all(ints(3).WithDef(2, 1, 0, 2)))
	reads(t, file, `[{"a":1,"c":null},null,{"a":2,"c":3}]`, pqgpu.WithColumns("p.c", "p.a"))
}

// longRow returns the pages of one list of the numbers from 0, perPage to a page.
func longRow(pages, perPage int) (row []testfile.Page) {
	for i := range pages {
		reps := slices.Repeat(all(1), perPage)
		reps[0] = min(i, 1)
		row = append(row, ints(sequence(i*perPage, (i+1)*perPage)...).WithRep(1, reps...).WithDef(3, slices.Repeat(all(3), perPage)...))
	}
	return row
}

func TestRowThatSpansSeveralPagesWithASmallMemoryLimit(t *testing.T) {
	pages := slices.Concat(all(ints(-1).WithRep(1, 0).WithDef(3, 3)), longRow(9, 300), all(ints(2700, -2).WithRep(1, 1, 0).WithDef(3, 3, 3)))
	file := fileOf(all(numberList, number), pages, all(ints(1, 2, 3)))
	long := jsonOf(sequence(0, 2701))
	reads(t, file, "[[-1],"+long+",[-2]] [1,2,3]", pqgpu.WithMemoryLimit(4<<10))
	reads(t, file.Compressed(codecs.Snappy), "["+long+"] [2]", pqgpu.WithRows(1, 2))
	reads(t, file, "[[-2]] [3]", pqgpu.WithRows(2, 3))
}

func TestRowOverItsLimitIsRefusedBeforeAllOfItIsRead(t *testing.T) {
	other := numberList.With(testfile.NodeName, "other")
	data := fileOf(all(other, numberList), longRow(20, 1), longRow(20, 4000)).Bytes()
	f := open(t, data, pqgpu.WithLimits(pqgpu.Limits{RowSize: 60_000}))
	eachBackend(t, func(t rig) {
		mentions(t, as[*pqgpu.LimitError](t, t.try(f).err), "one row", "WithLimits")
		r := t.try(f, pqgpu.WithMemoryLimit(1))
		mentions(t, as[*pqgpu.LimitError](t, r.err), "l.list.element", "WithLimits")
		if r.stats.BytesRead > int64(len(data))/2 {
			t.Errorf("%d of %d bytes were read", r.stats.BytesRead, len(data))
		}
	})
}

func TestRequiredFieldThatIsMissingFromAValidStruct(t *testing.T) {
	leaf, list := testfile.Required("b", types.Int32), testfile.Repeated("b", types.Int32)
	for name, test := range map[string]struct {
		second testfile.Node
		a, b   testfile.Page
	}{
		"no null struct":    {leaf, ints(1, 2).WithDef(1, 1, 1), ints(3).WithDef(1, 1, 0)},
		"other struct null": {leaf, ints(1).WithDef(1, 0, 1), ints(3).WithDef(1, 1, 0)},
		"list":              {list, ints(1).WithDef(1, 0, 1), ints(3).WithRep(1, 0, 0).WithDef(2, 2, 0)},
	} {
		group := testfile.Group("s", repetitions.Optional, testfile.Required("a", types.Int32), test.second)
		data := fileOf(all(group), all(test.a), all(test.b)).Bytes()
		t.Run(name, func(t *testing.T) {
			eachBackend(t, func(t rig) {
				err := as[*pqgpu.CorruptError](t, t.try(open(t, data)).err)
				if err.Code != pages.BadNesting || err.Column != "s.b" {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}
