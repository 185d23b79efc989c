// Command lookups finds single rows in 200 files, by a sorted id and by a key that has a bloom filter: with pqgpu,
// and by hand with parquet-go.
//
//	lookups FOLDER
//
// It writes the files first. It prints a JSON object with the processor time of each look-up in microseconds, and
// with pqgpu's look-ups a second by id, on one core and on all.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// User is a row of the files.
type User struct {
	ID    int64   `parquet:"id"`
	Key   string  `parquet:"key"`
	Name  string  `parquet:"name"`
	Score float64 `parquet:"score"`
}

const files, rowsInFile = 200, 10_000

func keyOf(id int64) string { return fmt.Sprintf("%016x", uint64(id)*0x9E3779B97F4A7C15) }

func main() {
	ctx, dir := context.Background(), os.Args[1]
	must(0, os.MkdirAll(dir, 0o755))
	var groups []parquet.RowGroup
	for f := range files {
		path, users := fmt.Sprintf("%s/%04d.parquet", dir, f), make([]User, rowsInFile)
		for i := range users {
			id := int64(f*rowsInFile + i)
			users[i] = User{id, keyOf(id), fmt.Sprint("user ", id), float64(id)}
		}
		must(0, parquet.WriteFile(path, users, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(2500),
			parquet.PageBufferSize(8192), parquet.BloomFilters(parquet.SplitBlockFilter(16, "key"))))
		file := must(os.Open(path))
		groups = append(groups, must(parquet.OpenFile(file, must(file.Stat()).Size())).RowGroups()...)
	}
	dataset := must(pqgpu.OpenDataset(ctx, pqgpu.LocalStore(), []string{dir}))
	find := func(where filter.Predicate) (found User) {
		for user, err := range pqgpu.Rows[User](ctx, dataset, pqgpu.WithFilter(where)) {
			found = must(user, err)
		}
		return found
	}
	byID := func(id int64) User { return find(filter.Equal("id", id)) }
	must(0, json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"id":          cost(byID),
		"id_by_hand":  cost(func(id int64) User { return byHand(groups, 0, parquet.ValueOf(id)) }),
		"key":         cost(func(id int64) User { return find(filter.Equal("key", keyOf(id))) }),
		"key_by_hand": cost(func(id int64) User { return byHand(groups, 1, parquet.ValueOf(keyOf(id))) }),
		"one_core":    rate(byID, 1),
		"all_cores":   rate(byID, runtime.GOMAXPROCS(0)),
	}))
}

const runs = 2000

func lookUp(find func(id int64) User) {
	for range runs {
		if id := rand.Int64N(files * rowsInFile); find(id).Key != keyOf(id) {
			panic(fmt.Sprint("row ", id, " was not found"))
		}
	}
}

func cost(find func(id int64) User) float64 {
	var before, after syscall.Rusage
	lookUp(find)
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	lookUp(find)
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / runs / 1000
}

func rate(find func(id int64) User, cores int) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	var running sync.WaitGroup
	start := time.Now()
	for range cores {
		running.Go(func() { lookUp(find) })
	}
	running.Wait()
	return float64(cores*runs) / time.Since(start).Seconds()
}

func byHand(groups []parquet.RowGroup, column int, value parquet.Value) (found User) {
	for _, group := range groups {
		chunk := group.ColumnChunks()[column].(*parquet.FileColumnChunk)
		if least, most, ok := chunk.Bounds(); ok && (chunk.Type().Compare(value, least) < 0 || chunk.Type().Compare(value, most) > 0) {
			continue
		}
		if bloom := chunk.BloomFilter(); bloom != nil && !must(bloom.Check(value)) {
			continue
		}
		var from int64
		if column == 0 {
			from = must(chunk.OffsetIndex()).FirstRowIndex(parquet.Search(must(chunk.ColumnIndex()), value, chunk.Type()))
		}
		if row := rowOf(chunk, from, value); row >= 0 {
			reader, users := parquet.NewGenericRowGroupReader[User](group), make([]User, 1)
			must(0, reader.SeekToRow(row))
			if _, err := reader.Read(users); !errors.Is(err, io.EOF) {
				must(0, err)
			}
			must(0, reader.Close())
			found = users[0]
		}
	}
	return found
}

func rowOf(chunk parquet.ColumnChunk, row int64, value parquet.Value) int64 {
	pages, values := chunk.Pages(), make([]parquet.Value, 256)
	defer pages.Close()
	must(0, pages.SeekToRow(row))
	for page, err := pages.ReadPage(); err == nil; page, err = pages.ReadPage() {
		defer parquet.Release(page) //nolint:gocritic // A chunk has a few pages.
		for reader, n := page.Values(), 0; err == nil; {
			n, err = reader.ReadValues(values)
			for _, v := range values[:n] {
				if parquet.Equal(v, value) {
					return row
				}
				row++
			}
		}
	}
	return -1
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
