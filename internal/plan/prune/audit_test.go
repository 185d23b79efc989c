package prune_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// findings audits a file against the values of another, in batches that cut its pages.
func findings(t *testing.T, claims file, values []byte) string {
	f := columntest.Must(pqgpu.OpenReader(t.Context(), bytes.NewReader(values), int64(len(values))))
	records := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(pqgpu.CPU), pqgpu.WithMemoryLimit(16<<10)))
	defer records.Release()
	audit := prune.NewAudit(claims.File, claims.tree, claims.r)
	for records.Next() {
		columntest.Must(0, audit.Add(records.RecordBatch()))
	}
	return fmt.Sprint(audit.Findings())
}

func TestAuditFindsNothingInSoundFiles(t *testing.T) {
	for seed := range uint64(60) {
		written := columntest.Must(randomfile.New(seed, 400, parquet.WithStats(true), parquet.WithPageIndexEnabled(true),
			parquet.WithBloomFilterEnabled(true), parquet.WithMaxBloomFilterBytes(1024), parquet.WithDataPageSize(1), parquet.WithBatchSize(5)))
		if got := findings(t, open(written.Bytes, nil), written.Bytes); got != "[]" {
			t.Errorf("seed %d: %s in %v", seed, got, written)
		}
	}
}

func TestAuditFindsEachKindOfWrongClaim(t *testing.T) {
	sound := sample()
	for want, change := range map[string]func(f file, data []byte){
		"[{price 0 minimum or maximum false}]": func(f file, _ []byte) {
			stats := f.Meta.RowGroups[0].Columns[price].MetaData.Statistics
			stats.MinValue = make([]byte, len(stats.MinValue))
		},
		"[{text 0 minimum or maximum true}]": func(f file, _ []byte) {
			f.Meta.RowGroups[0].Columns[text].MetaData.Statistics.MinValue = []byte("x")
		},
		"[{float 0 null count false}]": func(f file, _ []byte) {
			f.Meta.RowGroups[0].Columns[float].MetaData.Statistics.NullCount = new(int64)
		},
		"[{text 0 page index's minimum or maximum false}]": func(f file, data []byte) {
			index := data[*f.Meta.RowGroups[0].Columns[text].ColumnIndexOffset:]
			copy(index, bytes.Replace(index, []byte("w299"), []byte("w298"), 1))
		},
		"[{unsigned 0 bloom filter false}]": func(f file, data []byte) {
			clear(data[*f.Meta.RowGroups[0].Columns[unsigned].MetaData.BloomFilterOffset+100:][:500])
		},
		"[{even 0 offset index false} {even 0 page index's minimum or maximum false}]": func(f file, data []byte) {
			index := data[*f.Meta.RowGroups[0].Columns[even].OffsetIndexOffset:]
			index[bytes.Index(index, []byte{0x16, 0xc8, 0x01, 0})+1] -= 2 // The second page starts at row 99.
		},
	} {
		data := bytes.Clone(sound)
		f := open(data, nil)
		if change(f, data); findings(t, f, sound) != want {
			t.Errorf("got %s, want %s", findings(t, f, sound), want)
		}
	}
}
