package fuzz

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const tableRows = 200

var tableFile = readtest.Counting(2, 1, tableRows/2).Bytes()

func tableCommit(vector []byte, count int) []byte {
	type object = testfile.Object
	return testfile.Commit(testfile.Protocol("deletionVectors"), testfile.TableMetadata("none", []string{"k"},
		testfile.TableField("n", "long", 1), testfile.TableField("k", "timestamp", 2), testfile.TableField("m", object{"type": "map", "keyType": "date", "valueType": "decimal(9,2)"}, 3)),
		object{"add": object{
			"path": "a", "size": len(tableFile), "partitionValues": object{"k": "2024-03-01 00:00:00"}, "stats": `{"minValues":{"n":0},"maxValues":{"n":199}}`,
			"deletionVector": object{"storageType": "i", "pathOrInlineDv": testfile.Z85(vector), "sizeInBytes": len(vector), "cardinality": count},
		}})
}

// countTable returns the rows of a table of one commit, or -1 for an error.
func countTable(t *testing.T, commit []byte) (rows int64) {
	files := fstest.MapFS{"a": {Data: tableFile}, testfile.LogName(0, "json"): {Data: commit}}
	d, err := pqgpu.OpenDataset(kerneltest.Context(t), pqgpu.FSStore(files), []string{"."})
	if err == nil {
		for record, failure := range pqgpu.Records(kerneltest.Context(t), d, pqgpu.WithBackend(pqgpu.CPU), pqgpu.WithFilter(filter.GreaterOrEqual("n", 0))) {
			if err = failure; err == nil {
				rows += record.NumRows()
			}
		}
	}
	if err == nil {
		return rows
	}
	if strings.Contains(err.Error(), "goroutine ") {
		t.Fatal(err)
	}
	return -1
}

// FuzzDeltaLog reads a table whose commit is any text.
func FuzzDeltaLog(f *testing.F) {
	f.Add(tableCommit(testfile.DeletionVector(3), 1))
	f.Fuzz(func(t *testing.T, commit []byte) {
		if rows := countTable(t, commit); rows > tableRows {
			t.Errorf("the table has %d rows of a file of %d", rows, tableRows)
		}
	})
}

// FuzzDeletionVector reads a table whose vector is any bytes. It must delete as many rows as it says.
func FuzzDeletionVector(f *testing.F) {
	f.Add(testfile.DeletionVector(3, 150), uint8(2))
	f.Add(testfile.DeletionVector(1, 2, 3, 4, 5, 6, 7, 8, 9), uint8(9))
	f.Fuzz(func(t *testing.T, vector []byte, count uint8) {
		if rows := countTable(t, tableCommit(vector, int(count))); rows >= 0 && rows != tableRows-int64(count) {
			t.Errorf("%d rows are left, once %d are deleted", rows, count)
		}
	})
}
