// Command writers writes a column of each type with the Go writers other than arrow-go, with all
// the statistics that they have. Usage: writers FOLDER.
package main

import (
	"encoding/binary"
	"errors"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
	xitongsys "github.com/xitongsys/parquet-go/writer"
)

type row struct {
	Bool      bool      `parquet:"bool"`
	Int32     int32     `parquet:"int32,dict"`
	Int64     *int64    `parquet:"int64"`
	Uint32    uint32    `parquet:"uint32"`
	Uint64    uint64    `parquet:"uint64,dict"`
	Float     float32   `parquet:"float"`
	Double    *float64  `parquet:"double,dict"`
	Text      string    `parquet:"text"`
	Word      *string   `parquet:"word,dict"`
	Binary    []byte    `parquet:"binary"`
	UUID      *[16]byte `parquet:"uuid"`
	Decimal   [16]byte  `parquet:"decimal,decimal(2:38)"`
	Cents     int64     `parquet:"cents,decimal(2:18)"`
	Date      int32     `parquet:"date,date"`
	Timestamp int64     `parquet:"timestamp,timestamp"`
}

type xitongsysRow struct {
	Bool    bool     `parquet:"name=bool, type=BOOLEAN"`
	Int32   int32    `parquet:"name=int32, type=INT32, encoding=PLAIN_DICTIONARY"`
	Int64   *int64   `parquet:"name=int64, type=INT64, repetitiontype=OPTIONAL"`
	Uint32  int32    `parquet:"name=uint32, type=INT32, convertedtype=UINT_32"`
	Double  *float64 `parquet:"name=double, type=DOUBLE, repetitiontype=OPTIONAL"`
	Word    *string  `parquet:"name=word, type=BYTE_ARRAY, convertedtype=UTF8, repetitiontype=OPTIONAL, encoding=PLAIN_DICTIONARY"`
	Decimal string   `parquet:"name=decimal, type=FIXED_LEN_BYTE_ARRAY, convertedtype=DECIMAL, scale=2, precision=38, length=16"`
}

func randomRows() []row {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]row, 6000)
	for i := range rows {
		n, number := int64(random.Uint64()), random.NormFloat64()
		if i%700 == 0 {
			number = math.NaN()
		}
		text := strings.Repeat([]string{"", "a", "é", "\U0010ffff"}[n&3], random.IntN(30))
		var wide [16]byte
		binary.BigEndian.PutUint64(wide[:], uint64(n>>8))
		rows[i] = row{
			Bool: i < 3000 || n < 0, Int32: int32(n), Uint32: uint32(n), Uint64: uint64(n), Float: float32(number), Text: text,
			Binary: []byte(strings.Repeat("\xff", 20) + text), Decimal: wide, Cents: n >> 8, Date: int32(n >> 50), Timestamp: n >> 20,
		}
		if i/1000%2 == 1 {
			rows[i].Int64, rows[i].Double, rows[i].Word, rows[i].UUID = &n, &number, &text, &wide
		}
	}
	return rows
}

func withParquetGo(path string, rows []row) error {
	var filters []parquet.BloomFilterColumn
	for _, column := range parquet.SchemaOf(row{}).Columns() {
		filters = append(filters, parquet.SplitBlockFilter(10, column...))
	}
	return parquet.WriteFile(path, rows, parquet.BloomFilters(filters...),
		parquet.PageBufferSize(1000), parquet.MaxRowsPerRowGroup(4000), parquet.DictionaryMaxBytes(4000))
}

func withXitongsys(path string, rows []row) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w, err := xitongsys.NewParquetWriterFromWriter(file, new(xitongsysRow), 1)
	if err != nil {
		return err
	}
	w.PageSize = 1000
	for _, r := range rows {
		if err := w.Write(xitongsysRow{r.Bool, r.Int32, r.Int64, int32(r.Uint32), r.Double, r.Word, string(r.Decimal[:])}); err != nil {
			return err
		}
	}
	return errors.Join(w.WriteStop(), file.Close())
}

func main() {
	rows, folder := randomRows(), os.Args[1]
	err := errors.Join(withParquetGo(filepath.Join(folder, "parquet-go.parquet"), rows), withXitongsys(filepath.Join(folder, "xitongsys.parquet"), rows))
	if err != nil {
		log.Fatal(err)
	}
}
