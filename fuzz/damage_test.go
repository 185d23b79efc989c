package fuzz

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var kernelCodecs = []compress.Compression{codecs.Uncompressed, codecs.Snappy, codecs.Lz4Raw, codecs.Zstd}

// victim is a chunk of a valid file, taken apart.
type victim struct {
	body, footer []byte // of the file, cut down to the chunk's row group
	column       int
	field        string // at the top, that holds the column
	pages        []testfile.Page
}

func parseFooter(data []byte) *footer.File {
	limits := limit.Limits{FooterSize: mostSize, Depth: 100}
	return columntest.Must(footer.Read(bytes.NewReader(data), int64(len(data)), limits, nil))
}

// victims returns chunks of random files, of all types, encodings and nestings.
var victims = sync.OnceValue(func() (all []victim) {
	for seed := range 120 {
		file := columntest.Must(randomfile.New(uint64(seed), pick(seed, 60, 300, 300, 1500)))
		meta, group := parseFooter(file.Bytes).Whole(), slices.Index(file.Groups, slices.Max(file.Groups))
		meta.RowGroups = meta.RowGroups[group : group+1]
		body, _ := split(file.Bytes)
		footer := columntest.Must(meta.Serialize(context.Background()))
		for column, chunk := range meta.RowGroups[0].Columns {
			m := chunk.MetaData
			start := m.DataPageOffset
			if m.GetDictionaryPageOffset() > 0 {
				start = m.GetDictionaryPageOffset()
			}
			list := takeApart(body[start:][:m.TotalCompressedSize], compress.Compression(m.Codec))
			all = append(all, victim{body, footer, column, m.PathInSchema[0], list})
		}
	}
	return all
})

// takeApart returns a chunk's pages, with their levels and values decompressed in Values.
// Of a V2 page's Rep and Def, only the sizes count.
func takeApart(chunk []byte, codec compress.Compression) (list []testfile.Page) {
	kinds := map[pages.Kind]testfile.Kind{pages.Data: testfile.V1, pages.DataV2: testfile.V2, pages.Dictionary: testfile.Dictionary}
	for len(chunk) > 0 {
		h, n, err := pages.ParseHeader(chunk)
		if err != nil {
			panic(err)
		}
		stored, levels := chunk[n:][:h.StoredSize], h.RepSize+h.DefSize
		body := make([]byte, h.DecodedSize)
		if copy(body, stored); h.Compressed && codec != codecs.Uncompressed && h.DecodedSize > levels {
			if err := hostcodec.Decompress(codec, body[levels:], stored[levels:]); err != nil {
				panic(err)
			}
		}
		page := testfile.Page{Kind: kinds[h.Kind], Encoding: h.Encoding, Count: int(h.Values), Nulls: int(h.Nulls), Rows: int(h.Rows), Values: body}
		if h.Kind == pages.DataV2 {
			page.Rep, page.Def = body[:h.RepSize], body[h.RepSize:levels]
		}
		list, chunk = append(list, page), chunk[n+len(stored):]
	}
	return list
}

// damage says what happens to one page.
type damage struct {
	chunk       uint16
	page, codec uint8
	at          uint16
	flips       []byte // are XORed into the page from at on
	cut         uint8  // bytes from its end
	compressed  bool   // the damage comes after compression
}

func (d damage) apply(data []byte) []byte {
	data = slices.Clone(data)
	for i, flip := range d.flips[:min(len(d.flips), len(data))] {
		data[(int(d.at)+i)%len(data)] ^= flip
	}
	return data[:len(data)-int(d.cut)%(len(data)+1)]
}

// file returns a file that is valid but for the damage, and selects the damaged field.
func (d damage) file() ([]byte, pqgpu.ReadOption) {
	v, codec := pick(d.chunk, victims()...), pick(d.codec, kernelCodecs...)
	list := slices.Clone(v.pages)
	if page := &list[int(d.page)%len(list)]; d.compressed {
		page.EditStored = d.apply
	} else {
		page.Values = d.apply(page.Values)
	}
	for i := range list {
		if p := &list[i]; p.Kind == testfile.V2 {
			rep := min(len(p.Rep), len(p.Values))
			def := min(rep+len(p.Def), len(p.Values))
			p.Rep, p.Def, p.Values = p.Values[:rep], p.Values[rep:def], p.Values[def:]
		}
	}
	// The new chunk follows the old ones, and the footer points to it.
	chunk, meta := chunkBytes(testfile.Column(text, list...).Compressed(codec)), parseFooter(join(v.body[:4], v.footer)).Whole()
	m := meta.RowGroups[0].Columns[v.column].MetaData
	m.DataPageOffset, m.DictionaryPageOffset, m.TotalCompressedSize = int64(len(v.body)), nil, int64(len(chunk))
	setEnum(&m.Codec, codec)
	return join(append(v.body, chunk...), columntest.Must(meta.Serialize(context.Background()))), pqgpu.WithColumns(v.field)
}

// setEnum sets a field whose type is internal to arrow-go.
func setEnum[T ~int64](field *T, codec compress.Compression) { *field = T(codec) }

// FuzzDamagedPage damages one page of a valid file, and then compresses it and gives it a
// true header, so that the damage reaches the decoders.
func FuzzDamagedPage(f *testing.F) {
	victims() // An execution that took this long could be taken for a hang.
	for i := range 60 {
		d := randomDamage(i)
		f.Add(d.chunk, d.page, d.codec, d.at, d.flips, d.cut, d.compressed, pick(i, ways...))
	}
	f.Fuzz(func(t *testing.T, chunk uint16, page, codec uint8, at uint16, flips []byte, cut uint8, compressed bool, way uint16) {
		data, field := damage{chunk, page, codec, at, flips, cut, compressed}.file()
		check(t, data, way, field)
	})
}

func randomDamage(seed int) damage {
	r := seeded(seed)
	d := damage{
		chunk: uint16(r.Uint32()), page: uint8(r.Uint32()), codec: uint8(r.Uint32()), compressed: r.IntN(4) == 0,
		at:    uint16(r.IntN(pick(r.IntN(2), 16, 1<<16))), // Levels and headers come first.
		flips: generate(1+r.IntN(4), func(int) byte { return pick(r.IntN(2), 1<<r.IntN(8), byte(1+r.IntN(255))) }),
	}
	if r.IntN(8) == 0 {
		d.cut = uint8(1 + r.IntN(9))
	}
	return d
}

func TestFilesReadWhenPutTogetherWithoutDamage(t *testing.T) {
	watchLeaks(t)
	for i := 0; i < len(victims()); i += 7 {
		data, field := damage{chunk: uint16(i), codec: uint8(i)}.file()
		if got, err := compare(kerneltest.Context(t), data, 0, field); err != nil || got.refusal != nil || len(got.batches) == 0 {
			t.Fatalf("chunk %d gives %v: %v", i, got, err)
		}
	}
}

var damagedPages = flag.Int("pages", 200, "how many damaged pages to read, unless PQGPU_LARGE_TESTS makes it 100,000 on a GPU")

func TestDamagedPagesGiveTheSameOutcomeOnBothBackends(t *testing.T) {
	if gpu == nil {
		t.Skip("skipped: there is neither a GPU nor the emulator")
	}
	watchLeaks(t)
	count := *damagedPages
	if os.Getenv("PQGPU_LARGE_TESTS") != "" && !emulator.Active() {
		count = 100_000
		kerneltest.Check(t, backend.Checks{}) // as in use
	}
	start, outcomes := time.Now(), make([]string, count)
	err := parallel.For(count, func(i int) error {
		d := randomDamage(i)
		data, field := d.file()
		got, err := compare(kerneltest.Context(t), data, pick(i, ways...), field)
		if err != nil {
			return fmt.Errorf("page %d, %+v: %w", i, d, err)
		}
		if corrupt, ok := errors.AsType[*pqgpu.CorruptError](got.refusal); ok {
			outcomes[i] = corrupt.Code.String()
		} else if outcomes[i] = "read"; got.refusal != nil {
			outcomes[i] = "over a limit"
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	tally := map[string]int{}
	for _, outcome := range outcomes {
		tally[outcome]++
	}
	t.Logf("%d pages in %v: %v", count, time.Since(start).Round(time.Millisecond), tally)
	if count >= 100 && len(tally) < 8 {
		t.Error("too few kinds of damage reach the decoders")
	}
}
