package pqgpu_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var seeds = flag.Int("seeds", 120, "how many random files to read; the emulator reads a sixth of them")

func (t rig) seeds() uint64 {
	if t.emulated() {
		return uint64(*seeds) / 6
	}
	return uint64(*seeds)
}

func TestRandomFilesGiveWhatWasWritten(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range t.seeds() {
			t.run(fmt.Sprint("seed=", seed), func(t rig) { t.readRandomFile(seed) })
		}
	})
}

func (t rig) readRandomFile(seed uint64) {
	levels := 1500
	if seed%10 == 9 {
		levels = 20000 // more than one job of any stage holds
	}
	var encryption []parquet.WriterProperty
	var decryption []pqgpu.OpenOption
	if seed%7 == 6 {
		cipher := parquet.WithAlg(all(parquet.AesGcm, parquet.AesCtr)[seed%2])
		encryption, decryption = all(parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(testKey, cipher))), all(withTestKey)
	}
	file, err := randomfile.New(seed, levels, encryption...)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(file)
	if seed%3 == 0 {
		t.pooled()
	}
	f, r := open(t, file.Bytes, decryption...), rand.New(rand.NewPCG(seed, 1))
	t.verify(t.try(f, pqgpu.WithUTF8Validation()), file.Expect(randomfile.Selection{}))
	for round := range 3 {
		s := file.Select(r)
		want := file.Expect(s)
		limit := []int64{1 << 30, int64(len(file.Bytes)), 1 + r.Int64N(100*int64(levels))}[round]
		if len(want.Rows) <= 40 && round == 1 {
			limit = 1
		} else {
			limit = max(limit, 10*int64(levels))
		}
		t.Logf("read %+v, rows %v, within %d bytes", s, s.Rows, limit)
		options := append(optionsOf(s), pqgpu.WithMemoryLimit(limit))
		if t.backend == pqgpu.GPU && (seed+uint64(round))%2 == 0 {
			t.verify(t.tryBatches(f, options...), want)
		} else {
			t.verify(t.try(f, options...), want)
		}
		if (seed+uint64(round))%3 == 0 {
			options, want.Schema = append(options, pqgpu.WithStringViews()), schema.WithViews(want.Schema)
			t.verify(t.try(f, options...), want)
			t.verify(t.try(f, append(options, pqgpu.WithBatchSize(1+r.IntN(levels)))...), want)
		}
	}
}

func optionsOf(s randomfile.Selection) []pqgpu.ReadOption {
	options := []pqgpu.ReadOption{pqgpu.WithDictionaries(s.Dictionaries...)}
	if s.Columns != nil {
		options = append(options, pqgpu.WithColumns(s.Columns...))
	}
	if s.RowGroups != nil {
		options = append(options, pqgpu.WithRowGroups(s.RowGroups...))
	}
	if s.Rows != nil {
		options = append(options, pqgpu.WithRows(s.Rows[0], s.Rows[1]))
	}
	if s.LargeOffsets {
		options = append(options, pqgpu.WithLargeOffsets())
	}
	return options
}

func (t rig) verify(got result, want randomfile.Result) {
	t.Helper()
	if got.err != nil {
		t.Fatal(got.err)
	}
	if !arrow.TypeEqual(arrow.StructOf(got.schema.Fields()...), arrow.StructOf(want.Schema.Fields()...)) {
		t.Fatalf("got %v\nwant %v", got.schema, want.Schema)
	}
	if err := randomfile.Compare(got.rows(), want.Rows); err != nil {
		t.Fatal(err)
	}
}
