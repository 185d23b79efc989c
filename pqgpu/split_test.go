package pqgpu_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// elsewhere opens a split as another process would.
func (t rig) elsewhere(store pqgpu.Store, data []byte) *pqgpu.Dataset {
	var split pqgpu.Split
	if err := split.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	return columntest.Must(pqgpu.OpenSplit(t.Context(), store, split))
}

// readSplits returns the rows of a read's splits, in order.
func (t rig) readSplits(b *bucket, size int64, options ...pqgpu.ReadOption) (rows []any) {
	worker := &bucket{objects: b.objects}
	for _, split := range columntest.Must(t.dataset(b, ".").Splits(t.Context(), size, options...)) {
		rows = append(rows, t.read(t.elsewhere(worker, columntest.Must(split.MarshalBinary()))).rows()...)
	}
	if worker.lists > 0 {
		t.Error("a worker listed the store")
	}
	return rows
}

func TestSplitsCoverEachRowOnce(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range uint64(map[bool]int{false: 12, true: 3}[t.emulated()]) {
			r, b := rand.New(rand.NewPCG(seed, 2)), &bucket{objects: map[string][]byte{}}
			var events []event
			for part := range 1 + r.IntN(4) {
				more := newEvents(r, len(events), r.IntN(600))
				for i := range more {
					more[i].part = part
				}
				events, b.objects[fmt.Sprintf("part=%d/0", part)] = append(events, more...), eventFile(more, int64(50+r.IntN(200)))
			}
			for _, c := range append(conditions(r, len(events)), condition{"part = 1 or id < 20", func(e event) bool { return e.part == 1 || e.id < 20 }}) {
				options := all(pqgpu.WithColumns("id", "tags"))
				if c.text != "" {
					options = append(options, where(c.text))
				}
				if err := randomfile.Compare(t.readSplits(b, 1+r.Int64N(20000), options...), c.expect(events)); err != nil {
					t.Fatalf("seed %d, where %s: %v", seed, c.text, err)
				}
			}
		}
	})
}

func TestSplitsCarryEveryTypeAndSelection(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	for seed := range uint64(40) {
		file := columntest.Must(randomfile.New(seed, 200))
		s := file.Select(rand.New(rand.NewPCG(seed, 3)))
		rows := r.readSplits(&bucket{objects: map[string][]byte{"f": file.Bytes}}, 1, optionsOf(s)...)
		if err := randomfile.Compare(rows, file.Expect(s).Rows); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func goldenBucket() *bucket {
	file := testfile.File{
		Schema:    all(testfile.Required("id", types.Int64)),
		RowGroups: all(testfile.RowGroup{{Pages: all(testfile.DataPage(encodings.Plain, 3, testfile.Plain[int64](1, 2, 3)))}}),
	}
	return &bucket{objects: map[string][]byte{"k=__HIVE_DEFAULT_PARTITION__/0": file.Bytes(), "k=a/0": file.Bytes(), "z": file.Bytes()}}
}

// The file is never rewritten: a new format gets a new one.
const goldenSplit = "testdata/split-format-1.bin"

func TestSplitOfFormat1StillReads(t *testing.T) {
	r, b := rig{T: t, backend: pqgpu.CPU}, goldenBucket()
	golden := columntest.Must(os.ReadFile(goldenSplit))
	d := r.elsewhere(b, golden)
	r.gives(d, `[null,null,"a","a",null,null]`)
	r.gives(r.elsewhere(b, columntest.Must(columntest.Must(d.Splits(t.Context(), 1<<20))[0].MarshalBinary())), `[null,null,"a","a",null,null]`)
	mentions(t, r.try(d, pqgpu.WithColumns("id")).err, "Dataset.Splits")
	if b.version++; !errors.Is(r.try(r.elsewhere(b, golden)).err, pqgpu.ErrChanged) {
		t.Error("the split read another version of its files")
	}
}

// It has every extension of its format.
const goldenSplit2 = "testdata/split-format-2.bin"

func TestSplitOfFormat2StillReads(t *testing.T) {
	r, b := rig{T: t, backend: pqgpu.CPU}, goldenBucket()
	files := r.dataset(b, ".").Files()
	files[1].Partition["k"] = "NULL"
	planned := columntest.Must(columntest.Must(pqgpu.OpenFiles(t.Context(), b, files)).Splits(t.Context(), 1<<20,
		schemaOf(withID(1, "n", int64Type), nullable("K", stringType)), pqgpu.WithNameMapping(map[int][]string{1: {"ID"}}),
		pqgpu.WithCaseInsensitiveNames(), pqgpu.WithDefault("K", "none"), pqgpu.WithRowPositions("at"), pqgpu.WithFileNames("file"),
		deleting(1), where("n > 0"), pqgpu.WithOffset(1), pqgpu.WithLimit(4), pqgpu.WithStringViews(), pqgpu.WithoutStatistics(), pqgpu.WithoutCalendarRebase()))
	golden := columntest.Must(os.ReadFile(goldenSplit2))
	r.gives(r.elsewhere(b, golden), `[3,1,3,1] [null,"NULL","NULL","none"] [2,0,2,0] `+
		`["k=__HIVE_DEFAULT_PARTITION__/0","k=a/0","k=a/0","z"]`)
	if want := r.read(r.elsewhere(b, golden)).json(); r.read(r.elsewhere(b, columntest.Must(planned[0].MarshalBinary()))).json() != want {
		t.Error("the same split gives other rows in today's format")
	}
}

// The second release planned it, for the folders k=NULL and k=a, of which it took the first for a null.
func TestSplitOfFormat2KeepsItsNulls(t *testing.T) {
	r, data := rig{T: t, backend: pqgpu.CPU}, goldenBucket().objects["z"]
	b := &bucket{objects: map[string][]byte{"k=NULL/0": data, "k=a/0": data}}
	r.gives(r.elsewhere(b, columntest.Must(os.ReadFile("testdata/split-format-2-null.bin"))), `[null,null,null,"a","a","a"]`)
}

// It has the extensions that are new in its format.
const goldenSplit3 = "testdata/split-format-3.bin"

func TestSplitOfFormat3StillReads(t *testing.T) {
	r, files, mapped := rig{T: t, backend: pqgpu.CPU}, table{}, column("n", "long", 1)
	mapped["metadata"] = object{"delta.columnMapping.physicalName": "id"}
	files.commit(0, plainProtocol, testfile.TableMetadata("name", nil, mapped), files.add("a", goldenBucket().objects["z"], inline(1)))
	b := &bucket{objects: files}
	planned := columntest.Must(r.dataset(b, "t").Splits(t.Context(), 1<<20, pqgpu.WithColumnInt96Unit("at", arrow.Second)))
	golden := columntest.Must(os.ReadFile(goldenSplit3))
	if r.gives(r.elsewhere(b, golden), "[1,3]"); !bytes.Equal(columntest.Must(planned[0].MarshalBinary()), golden) {
		t.Error("the format has changed")
	}
}

func TestDamagedSplits(t *testing.T) {
	damageSplit(t, columntest.Must(os.ReadFile(goldenSplit)))
	damageSplit(t, columntest.Must(os.ReadFile(goldenSplit2)))
	damageSplit(t, columntest.Must(os.ReadFile(goldenSplit3)))
}

func damageSplit(t *testing.T, golden []byte) {
	b := goldenBucket()
	r := rig{T: t, backend: pqgpu.CPU}
	var split pqgpu.Split
	if _, err := pqgpu.OpenSplit(t.Context(), b, split); err == nil {
		t.Error("the zero split opens")
	}
	mentions(t, split.UnmarshalBinary(slices.Concat([]byte("PQSP\x04"), golden[5:])), "format 4")
	for i := range len(golden) - crc32.Size {
		damaged := slices.Clone(golden)
		damaged[i] ^= 1 << (i % 8)
		if split.UnmarshalBinary(damaged) == nil || split.UnmarshalBinary(golden[:i]) == nil {
			t.Fatalf("damage at byte %d goes unseen", i)
		}
		// With its checksum mended it may give anything but a panic.
		body := damaged[:len(damaged)-crc32.Size]
		if split.UnmarshalBinary(binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))) == nil {
			if err := r.try(columntest.Must(pqgpu.OpenSplit(t.Context(), b, split))).err; err != nil && bytes.Contains([]byte(err.Error()), []byte("panic")) {
				t.Fatalf("byte %d: %v", i, err)
			}
		}
	}
}
