package pqblob

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// table returns a file whose columns c0, c1 ... hold cell(column, row).
func table(t *testing.T, columns, rowGroups, groupRows int) []byte {
	fields := make(schema.FieldList, columns)
	for i := range fields {
		fields[i] = schema.NewInt64Node(fmt.Sprint("c", i), parquet.Repetitions.Required, -1)
	}
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1))
	var out bytes.Buffer
	writer := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(parquet.WithDictionaryDefault(false))))
	values := make([]int64, groupRows)
	for group := range rowGroups {
		groupWriter, err := writer.AppendRowGroupChecked()
		check(t, err)
		for column := range columns {
			for i := range values {
				values[i] = cell(column, group*groupRows+i)
			}
			columnWriter, err := groupWriter.NextColumn()
			check(t, err)
			_, err = columnWriter.(*file.Int64ColumnChunkWriter).WriteBatch(values, nil, nil)
			check(t, err)
		}
	}
	check(t, writer.Close())
	return out.Bytes()
}

func cell(column, row int) int64 { return int64(column)<<32 | int64(row) }

// scan reads some columns of files of fileRows rows each, checks their values, and counts the rows.
func scan(t *testing.T, dataset *pqgpu.Dataset, fileRows int, columns ...int) (rows int, _ error) {
	var names []string
	for _, column := range columns {
		names = append(names, fmt.Sprint("c", column))
	}
	reader, err := dataset.Records(t.Context(), pqgpu.WithColumns(names...))
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		for i, column := range columns {
			for j, got := range reader.RecordBatch().Column(i).(*array.Int64).Values() {
				if want := cell(column, (rows+j)%fileRows); got != want {
					t.Fatalf("row %d of column %d is %#x, want %#x", rows+j, column, got, want)
				}
			}
		}
		rows += int(reader.RecordBatch().NumRows())
	}
	return rows, reader.Err()
}

func open(t *testing.T, s *fixture, path string) *pqgpu.Dataset {
	dataset, err := pqgpu.OpenDataset(t.Context(), s, []string{path})
	check(t, err)
	return dataset
}

func TestFolderOverDroppingConnections(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		data := table(t, 4, 2, 5000)
		put(t, s, "logs/day=1/a.parquet", data)
		put(t, s, "logs/day=2/a.parquet", data)
		put(t, s, "logs/_SUCCESS", nil)
		p.inject(dropAfter(30000))
		if rows, err := scan(t, open(t, s, "logs"), 10000, 0, 3); rows != 20000 || err != nil {
			t.Errorf("%d rows: %v", rows, err)
		}
	})
}

func TestFileReplacedAfterItsDatasetWasOpened(t *testing.T) {
	eachStore(t, func(t *testing.T, s *fixture) {
		data := table(t, 2, 1, 100)
		put(t, s, "logs/a.parquet", data)
		dataset := open(t, s, "logs")
		time.Sleep(20 * time.Millisecond) // a file system's clock has coarse ticks
		data[500]++
		put(t, s, "logs/a.parquet", data)
		if _, err := scan(t, dataset, 100, 0); !errors.Is(err, pqgpu.ErrChanged) {
			t.Error(err)
		}
	})
}

// rounds holds requests until none has come for a while, and then lets them all go. A
// request that depends on another so lands in a later round, however slow the machine.
type rounds struct {
	mu      sync.Mutex
	sizes   []int
	timer   *time.Timer
	release chan struct{}
}

func (r *rounds) hold(_ int, w http.ResponseWriter, request *http.Request, next http.Handler) {
	const quiet = 250 * time.Millisecond
	r.mu.Lock()
	if r.timer == nil || !r.timer.Stop() {
		r.sizes, r.release = append(r.sizes, 0), make(chan struct{})
	}
	r.sizes[len(r.sizes)-1]++
	release := r.release
	r.timer = time.AfterFunc(quiet, func() { close(release) })
	r.mu.Unlock()

	<-release
	next.ServeHTTP(w, request)
}

func TestThreeOf400ColumnsTakeThreeRoundTrips(t *testing.T) {
	const rowGroups, groupRows = 4, 2000
	s, p := proxiedS3(t, os.Getenv("AWS_SECRET_ACCESS_KEY"))
	put(t, s, "wide.parquet", table(t, 400, rowGroups, groupRows))
	var r rounds
	p.inject(r.hold)
	if rows, err := scan(t, open(t, s, "wide.parquet"), rowGroups*groupRows, 7, 200, 391); rows != rowGroups*groupRows || err != nil {
		t.Fatalf("%d rows: %v", rows, err)
	}
	r.mu.Lock()
	sizes := slices.Clone(r.sizes)
	r.mu.Unlock()
	t.Logf("rounds of %v requests: %q", sizes, p.seen())
	if len(sizes) > 3 {
		t.Errorf("%d round trips in sequence", len(sizes))
	}
}
