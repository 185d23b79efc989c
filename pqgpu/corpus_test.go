package pqgpu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func corpusFile(t testing.TB, folder, name string) []byte {
	t.Helper()
	return columntest.Must(os.ReadFile(testenv.Shared(t, "corpus", folder, name)))
}

// eachInCorpus runs a test for each file of a folder that matches a pattern.
func (t rig) eachInCorpus(folder, pattern string, test func(t rig, name string, data []byte)) {
	paths := columntest.Must(filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", folder), pattern)))
	if len(paths) == 0 {
		t.Fatalf("no %s in %s", pattern, folder)
	}
	for _, path := range paths {
		name := filepath.Base(path)
		t.run(filepath.Join(folder, name), func(t rig) { test(t, name, corpusFile(t, folder, name)) })
	}
}

func arrowGo(data []byte, keys *parquet.FileDecryptionProperties) *file.Reader {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.FileDecryptProps = keys
	return columntest.Must(file.NewParquetReader(bytes.NewReader(data), file.WithReadProps(properties)))
}

// arrowGoRows reads all of a file with pqarrow, but for a column or -1.
func (t rig) arrowGoRows(source *file.Reader, without int) (rows []any) {
	reader := columntest.Must(pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	upTo := func(n int) (indices []int) {
		for i := range n {
			indices = append(indices, i)
		}
		return indices
	}
	columns := slices.DeleteFunc(upTo(source.MetaData().NumColumns()), func(i int) bool { return i == without })
	table := columntest.Must(reader.ReadRowGroups(t.Context(), columns, upTo(source.NumRowGroups())))
	defer table.Release()
	records := array.NewTableReader(table, -1)
	defer records.Release()
	for records.Next() {
		rows = append(rows, randomfile.Rows(records.RecordBatch())...)
	}
	return rows
}

// arrowGoIsNoReference lists the files that arrow-go refuses or reads otherwise
// than pyarrow. The corpus's check.py compares them with pyarrow.
var arrowGoIsNoReference = map[string]string{
	"datapage_v2_empty_datapage.snappy.parquet": "it gives the codec an empty page",
	"hadoop_lz4_compressed.parquet":             "it has no legacy LZ4",
	"hadoop_lz4_compressed_larger.parquet":      "it has no legacy LZ4",
	"non_hadoop_lz4_compressed.parquet":         "it has no legacy LZ4",
	"old_list_structure.parquet":                "it adds a level of nesting",
	"unknown-logical-type.parquet":              "it panics",
	"polars_durations.parquet":                  "it refuses durations",
	"pyarrow_stored_durations.parquet":          "it refuses durations",
	"pyarrow_delta_byte_array_v1.parquet":       "it has no DELTA_BYTE_ARRAY for fixed lengths",
	"pyarrow_delta_byte_array_v2.parquet":       "it has no DELTA_BYTE_ARRAY for fixed lengths",
	"pyarrow_stored_narrow_decimals.parquet":    "it widens decimals",
}

func TestCorpusEqualsArrowGoAndIsTheSameOnBothBackends(t *testing.T) {
	eachBackend(t, func(t rig) {
		for _, folder := range all("parquet-testing", "writers") {
			t.eachInCorpus(folder, "*.parquet", func(t rig, name string, data []byte) {
				f := open(t, data)
				if len(data) > 100<<10 {
					t.pooled()
				}
				if t.backend == pqgpu.GPU {
					t.sameAsCPU(f)
					return
				}
				got := t.read(f, pqgpu.WithUTF8Validation())
				if int64(got.numRows()) != f.NumRows() {
					t.Fatalf("%d rows of %d", got.numRows(), f.NumRows())
				}
				if reason, listed := arrowGoIsNoReference[name]; listed {
					t.Log("not compared with arrow-go: ", reason)
				} else if err := randomfile.Compare(got.rows(), t.arrowGoRows(arrowGo(data, nil), -1)); err != nil {
					t.Error(err)
				}
			})
		}
	})
}

// sameAsCPU compares all rows, but the emulator takes only the first of a long file,
// unless the large tests are on.
func (t rig) sameAsCPU(f *pqgpu.File) {
	const mostPages, mostRows = 100, 20_000
	cpu, rows := rig{t.T, pqgpu.CPU, backend.CPU()}, f.NumRows()
	if t.emulated() && !largeTests() {
		rows = min(rows, mostRows, rows*mostPages/(cpu.read(f).stats.Pages+1)+1)
	}
	options := all(pqgpu.WithUTF8Validation(), pqgpu.WithRows(0, rows))
	t.same(t.read(f, options...), cpu.read(f, options...))
}

func (t rig) same(got, want result) {
	t.Helper()
	if !got.schema.Equal(want.schema) {
		t.Fatalf("got %v\nwant %v", got.schema, want.schema)
	}
	if err := randomfile.Compare(got.rows(), want.rows()); err != nil {
		t.Error(err)
	}
}

const special = "parquet-testing-special"

func TestCorpusMapWithOptionalKeysFromPresto(t *testing.T) {
	eachBackend(t, func(t rig) {
		t.expect(corpusFile(t, special, "incorrect_map_schema.parquet"), `[[{"key":"parent","value":"another"},{"key":"name","value":"report"}]]`)
	})
}

func TestCorpusInt96FromSpark(t *testing.T) {
	eachBackend(t, func(t rig) {
		f := open(t, corpusFile(t, special, "int96_from_spark.parquet"))
		mentions(t, as[*pqgpu.LimitError](t, t.try(f).err), "WithInt96Unit")
		got := t.read(f, pqgpu.WithInt96Unit(arrow.Microsecond)).records[0].Column(0).String()
		if want := "[1704141296123456 1704070800000000 253402225200000000 1735599600000000 (null) 9089380393200000000]"; got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestCorpusWideDeltasFromDuckDB(t *testing.T) {
	eachBackend(t, func(t rig) {
		t.same(t.read(open(t, corpusFile(t, special, "duckdb_ints_wide_deltas_v2.parquet"))),
			t.read(open(t, corpusFile(t, "writers", "duckdb_ints.parquet"))))
	})
}

func TestCorpusLargeStringMap(t *testing.T) {
	eachAtTrueSize(t, func(t rig) {
		entries, rows := 0, 0
		t.stream(open(t, corpusFile(t, special, "large_string_map.brotli.parquet")), func(record arrow.RecordBatch) {
			maps := record.Column(0).(*array.Map)
			for i := range maps.Keys().Len() {
				key := maps.Keys().(*array.String).Value(i)
				if len(key) != 1<<30 || strings.Count(key, "a") != len(key) || maps.Items().ValueStr(i) != "1" || maps.Offsets()[i+1] != int32(i+1) {
					t.Errorf("a key of %d bytes has the value %s", len(key), maps.Items().ValueStr(i))
				}
			}
			entries, rows = entries+maps.Keys().Len(), rows+maps.Len()
		})
		if entries != 2 || rows != 2 {
			t.Errorf("%d entries in %d rows", entries, rows)
		}
	})
}

type keyring map[string]string

func (k keyring) GetKey(id []byte) string { return k[string(id)] }

func TestCorpusEncryptedFiles(t *testing.T) {
	aes128 := keyring{"kf": "0123456789012345", "kc1": "1234567890123450", "kc2": "1234567890123451"}
	aes256 := keyring{"kf": "01234567890123456789012345678901"}
	for i := 1; i <= 8; i++ {
		aes256[fmt.Sprint("kc", i)] = fmt.Sprint("1234567890123456789012345678901", i+1)
	}
	eachBackend(t, func(t rig) {
		for folder, keys := range map[string]keyring{"encrypted": aes128, "encrypted/aes256": aes256} {
			t.eachInCorpus(folder, "*.encrypted", func(t rig, name string, data []byte) {
				if strings.Contains(name, "external_key_material") {
					t.Skip("skipped: its keys are wrapped by a key management service")
				}
				t.readsEncrypted(data, func() *parquet.FileDecryptionProperties {
					options := all(parquet.WithKeyRetriever(keys))
					if strings.Contains(name, "disable_aad_storage") {
						options = append(options, parquet.WithDecryptAadPrefix("tester"))
					}
					return parquet.NewFileDecryptionProperties(options...)
				})
			})
		}
	})
}

// readsEncrypted compares a file with arrow-go's reading. Its pqarrow has only
// nanoseconds for INT96, in which these files' values do not fit.
func (t rig) readsEncrypted(data []byte, keys func() *parquet.FileDecryptionProperties) {
	got := t.read(open(t, data, pqgpu.WithDecryption(keys())), pqgpu.WithInt96Unit(arrow.Microsecond))
	source := arrowGo(data, keys())
	column := source.MetaData().Schema.ColumnIndexByName("int96_field")
	want := t.arrowGoRows(source, column)
	if column >= 0 {
		values := make([]parquet.Int96, len(want))
		reader := columntest.Must(source.RowGroup(0).Column(column)).(*file.Int96ColumnChunkReader)
		if _, n, err := reader.ReadBatch(int64(len(want)), values, nil, nil); err != nil || n != len(want) {
			t.Fatalf("arrow-go gives %d of %d values, and %v", n, len(want), err)
		}
		for i, value := range values {
			days, nanos := int64(binary.LittleEndian.Uint32(value[8:]))-julianEpoch, int64(binary.LittleEndian.Uint64(value[:]))
			want[i] = slices.Insert(want[i].([]any), column, any(string(testfile.Plain(days*(nanosPerDay/1000)+nanos/1000))))
		}
	}
	if err := randomfile.Compare(got.rows(), want); err != nil || len(want) == 0 {
		t.Errorf("of %d rows: %v", len(want), err)
	}
}
