package pqgpu_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Rows reads the columns that a struct has fields for.
func Example() {
	type Order struct {
		City   string   `parquet:"city"`
		Items  []string `parquet:"items"`
		Rating float64  `parquet:"rating"`
	}

	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	for order, err := range pqgpu.Rows[Order](ctx, file, pqgpu.WithFilter(filter.Greater("rating", 4.5))) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(order.City, order.Items, order.Rating)
	}
	// Output:
	// Kyoto [tea mochi] 5
	// Montréal [bagel] 4.8
}

// Records are ordinary arrow-go records, and need no GPU.
func ExampleRecords() {
	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	for record, err := range pqgpu.Records(ctx, file, pqgpu.WithColumns("city", "rating")) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(record.Column(0), record.Column(1))
	}
	// Output:
	// ["Lisbon" "Kyoto" "São Paulo" "Nairobi" "Zürich" "Lisbon" "Montréal" "Kyoto"] [4.5 5 (null) 4 (null) 3.5 4.8 4.2]
}

// The schema and the number of rows are known without reading a page.
func ExampleOpen() {
	file, err := pqgpu.Open(context.Background(), "../testdata/sample.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	fmt.Println(file.NumRows(), "rows in", file.NumRowGroups(), "row groups")
	for _, field := range file.Schema().Fields()[:3] {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// 8 rows in 2 row groups
	// id int64
	// city utf8
	// day date32
}

// Batches stay in GPU memory, where CUDA code takes their buffers by address. The
// output depends on the machine.
func ExampleFile_Batches() {
	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	reader, err := file.Batches(ctx, pqgpu.WithColumns("id"))
	if errors.Is(err, pqgpu.ErrNoGPU) {
		fmt.Println("no GPU here: use file.Records")
		return
	} else if err != nil {
		log.Panic(err)
	}
	defer reader.Release()
	for reader.Next() {
		ids := reader.Batch().Column(0)
		fmt.Printf("%d ids at %#x on %v\n", ids.Len(), ids.Buffer(1).Address(), ids.Device())
	}
	if err := reader.Err(); err != nil {
		log.Panic(err)
	}
}

// Rows 2 to 5 lie in two row groups, so they come in two batches.
func ExampleWithRows() {
	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	reader, err := file.Records(ctx, pqgpu.WithColumns("items"), pqgpu.WithRows(2, 6))
	if err != nil {
		log.Panic(err)
	}
	defer reader.Release()
	for reader.Next() {
		fmt.Println(reader.RecordBatch().Column(0))
	}
	if err := reader.Err(); err != nil {
		log.Panic(err)
	}
	// Output:
	// [["juice"] ["tea" "soup" "bread"] [] (null)]
}

// Damage gives an error with a code.
func ExampleOpenReader() {
	data, err := os.ReadFile("../testdata/sample.parquet")
	if err != nil {
		log.Fatal(err)
	}
	half := bytes.NewReader(data[:len(data)/2])

	_, err = pqgpu.OpenReader(context.Background(), half, half.Size())
	if damage, ok := errors.AsType[*pqgpu.CorruptError](err); ok {
		fmt.Println(damage.Code)
	}
	// Output: file-truncated
}
