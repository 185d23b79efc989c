package pqgpu_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestBadStringLengthsGiveTheirCodeAndPlace(t *testing.T) {
	const count = 4 // strings declared, of which three are sound
	cases := []struct {
		name string
		code pages.Code
		tail []byte
	}{
		{"length -1", pages.NegativeLength, testfile.Plain[int32](-1, 0)},
		{"length -2^31", pages.NegativeLength, testfile.Plain[int32](math.MinInt32)},
		{"length 2^31-1", pages.LengthPastEnd, testfile.Plain[int32](math.MaxInt32, 0)},
		{"one byte too long", pages.LengthPastEnd, testfile.Plain[int32](5, 0)},
		{"cut-off prefix", pages.TruncatedPrefix, []byte{1, 0, 0}},
		{"fewer than declared", pages.TooFewValues, nil},
	}
	eachBackend(t, func(t rig) {
		for i, c := range cases {
			sound := strings.Repeat("x", all(2, 9000)[i%2])
			data := testfile.DataPage(encodings.Plain, count, append(testfile.Plain("a", sound, ""), c.tail...))
			dictionary := data
			dictionary.Kind = testfile.Dictionary
			t.run(c.name+" in a data page", func(t rig) {
				t.failsInSecondGroup(c.code, 2, strs("a"), strs("b"), data)
			})
			t.run(c.name+" in a dictionary page", func(t rig) {
				t.failsInSecondGroup(c.code, 0, dictionary, testfile.IndexPage(1, make([]int, 6)...))
			})
		}
	})
}

// failsInSecondGroup puts six rows of strings between sound columns and row groups.
func (t rig) failsInSecondGroup(code pages.Code, page int, chunk ...testfile.Page) {
	t.Helper()
	numbers := testfile.Chunk{Pages: all(ints(sequence(0, 6)...))}
	sound := testfile.RowGroup{numbers, {Pages: all(strs(make([]string, 6)...))}, numbers}
	file := testfile.File{
		Schema:    all(number, testfile.Group("in", repetitions.Required, text), number.With(testfile.NodeName, "after")),
		RowGroups: all(sound, testfile.RowGroup{numbers, {Pages: chunk}, numbers}, sound),
	}
	for _, file := range all(file, file.Compressed(codecs.Snappy)) {
		data, offsets := file.Build()
		f, want := open(t, data), pages.Place{RowGroup: 1, Column: "in.s", Page: page, Offset: offsets[1][1][page]}
		r := t.try(f)
		if got := as[*pqgpu.CorruptError](t, r.err); got.Code != code || got.Place != want {
			t.Errorf("got %v, want %v at %+v", got, code, want)
		}
		mentions(t, r.err, "row group 1", `"in.s"`, fmt.Sprint("page ", page), fmt.Sprint("offset ", want.Offset), code.String())
		if n := r.numRows(); n < 6 || n > 6+page {
			t.Errorf("%d rows came before the error", n)
		}
	}
}

func TestOfSeveralErrorsTheEarliestIsReported(t *testing.T) {
	// A chunk is spelled with a letter for each page, and a digit for its rows. Each
	// kind of damage is found by another step of a read.
	kinds := map[byte]struct {
		code pages.Code
		make func(sound testfile.Page) testfile.Page
	}{
		'.': {pages.OK, func(p testfile.Page) testfile.Page { return p }},
		'h': {pages.BadPageHeader, func(p testfile.Page) testfile.Page { return edit(p, setField(testfile.HeaderStoredSize, -1)) }},
		'c': {pages.ChecksumMismatch, withWrongChecksum},
		'l': {pages.NegativeLength, func(p testfile.Page) testfile.Page { p.Values[3] = 0x80; return p }},
		'u': {pages.InvalidUTF8, func(p testfile.Page) testfile.Page { p.Values[4] = 0xff; return p }},
	}
	cases := []struct {
		name                string
		groups              [][]string
		group, column, page int
	}{
		{"row group before row", [][]string{{".2.2", ".3l1"}, {"l4", "h4"}}, 0, 1, 1},
		{"row group before a bad header", [][]string{{".2u2", ".4"}, {"h4", "c4"}}, 0, 0, 1},
		{"row before column", [][]string{{".3l1", ".2l2"}}, 0, 1, 1},
		{"row before page number", [][]string{{".3h1", ".1.1l2"}}, 0, 1, 2},
		{"row before step", [][]string{{".3c1", ".1u3"}}, 0, 1, 1},
		{"column at the same row", [][]string{{".2.2", ".2l2", ".1.1h2"}}, 0, 1, 1},
		{"column among strings that are not UTF-8", [][]string{{".4", "u4", "u4"}}, 0, 1, 0},
		{"first of a chunk", [][]string{{".1l1c1h1", ".4"}}, 0, 0, 1},
	}
	eachBackend(t, func(t rig) {
		for _, c := range cases {
			var file testfile.File
			var names []string
			for i := range c.groups[0] {
				names = append(names, fmt.Sprint("c", i))
				file.Schema = append(file.Schema, text.With(testfile.NodeName, names[i]))
			}
			for _, chunks := range c.groups {
				group := make(testfile.RowGroup, len(chunks))
				for i, spelled := range chunks {
					for page := range slices.Chunk([]byte(spelled), 2) {
						group[i].Pages = append(group[i].Pages, kinds[page[0]].make(strs(slices.Repeat(all("a"), int(page[1]-'0'))...)))
					}
				}
				file.RowGroups = append(file.RowGroups, group)
			}
			t.run(c.name, func(t rig) {
				data, offsets := file.Build()
				code := kinds[c.groups[c.group][c.column][2*c.page]].code
				want := pages.Place{RowGroup: c.group, Column: names[c.column], Page: c.page, Offset: offsets[c.group][c.column][c.page]}
				t.fails(open(t, data), code, want, pqgpu.WithUTF8Validation())
				slices.Reverse(names)
				t.fails(open(t, data), code, want, pqgpu.WithUTF8Validation(), pqgpu.WithColumns(names...))
			})
		}
	})
}

func TestDamageOutsideTheSelectedRowsIsNoError(t *testing.T) {
	bad := withCount(ints(), 2)
	reads(t, testfile.Column(number, bad, ints(3, 4), bad), "[3,4]", pqgpu.WithRows(2, 4))
}

func TestChecksumsCoverTheStoredBytesAndCanBeSkipped(t *testing.T) {
	for _, codec := range all(codecs.Uncompressed, codecs.Snappy, codecs.Gzip) {
		chunk := all(testfile.DictionaryPage[int32](5, 6), testfile.IndexPage(1, 1).WithDef(1, 0, 1), ints(7).WithDef(1, 1).AsV2())
		for i := range chunk {
			chunk[i].Checksum = true
		}
		reads(t, testfile.Column(maybeNumber, chunk...).Compressed(codec), "[null,6,7]")
		for i := range chunk {
			chunk[i] = withWrongChecksum(chunk[i])
		}
		reads(t, testfile.Column(maybeNumber, chunk...).Compressed(codec), "[null,6,7]", pqgpu.WithoutChecksums())
	}
}

func TestUTF8IsValidatedOnRequest(t *testing.T) {
	encoders := map[string]func(values ...string) []testfile.Page{
		"PLAIN": func(values ...string) []testfile.Page { return all(strs(values...)) },
		"dictionary": func(values ...string) []testfile.Page {
			return all(testfile.DictionaryPage(values...), testfile.IndexPage(1, 0, 1))
		},
		"DELTA_BYTE_ARRAY": func(values ...string) []testfile.Page {
			return all(testfile.DataPage(encodings.DeltaByteArray, 2, testfile.DeltaByteArray(testfile.Blocks{}, values...)))
		},
	}
	invalid := map[string][]string{
		"character split across two strings": {"a\xe2\x82", "\xacb"},
		"character cut off at the end":       {"a", "\xf0\x9f\x98"},
		"surrogate":                          {"\xed\xa0\x80", ""},
		"overlong form":                      {"", "\xc0\x80"},
	}
	validate := pqgpu.WithUTF8Validation()
	eachBackend(t, func(t rig) {
		for encoding, encode := range encoders {
			t.expect(testfile.Column(text, encode("é€", "é😀")...).Bytes(), `["é€","é😀"]`, validate)
			for name, values := range invalid {
				t.run(name+" in "+encoding, func(t rig) {
					f := open(t, testfile.Column(text, encode(values...)...).Bytes())
					for _, r := range all(t.try(f, validate), t.try(f, validate, pqgpu.WithDictionaries("s"), pqgpu.WithLargeOffsets())) {
						if got := as[*pqgpu.CorruptError](t, r.err); got.Code != pages.InvalidUTF8 {
							t.Error(got)
						}
					}
					binary := open(t, testfile.Column(testfile.Required("s", types.ByteArray), encode(values...)...).Bytes())
					for _, r := range all(t.read(f), t.read(binary, validate)) {
						if got, want := fmt.Sprint(r.rows()), fmt.Sprint(all(values[:1], values[1:])); got != want {
							t.Errorf("unvalidated: got %q, want %q", got, want)
						}
					}
				})
			}
		}
	})
}

func TestLZOAndUnknownEncodingsAreUnsupportedAndNotCorrupt(t *testing.T) {
	eachBackend(t, func(t rig) {
		file := fileOf(all(number, text), all(ints(1)), all(strs("a")))
		file.RowGroups[0][1].Codec = codecs.Lzo
		mentions(t, as[*pqgpu.UnsupportedError](t, t.try(open(t, file.Bytes())).err), "LZO", `column "s"`)
		t.expect(file.Bytes(), "[1]", pqgpu.WithColumns("n"))

		future := testfile.Column(number, testfile.DataPage(99, 1, make([]byte, 4)))
		mentions(t, as[*pqgpu.UnsupportedError](t, t.try(open(t, future.Bytes())).err), "99")
	})
}
