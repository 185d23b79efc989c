// Package randomfile writes seeded random Parquet files for tests, and knows what
// any read of one must give. It makes the values and their levels itself, and
// arrow-go's column writers encode them, so it shares no logic with the reader.
package randomfile

import (
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
)

// File is a Parquet file and what was written to it.
type File struct {
	Bytes  []byte
	Groups []int // the rows of each row group, which may be 0

	fields []*field
	rows   []any // each as Rows gives it
	layout string
}

// New returns the file of a seed, with at most about maxLevels levels in a column.
// The properties override the random ones.
func New(seed uint64, maxLevels int, properties ...parquet.WriterProperty) (*File, error) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.storesSchema = g.IntN(3) > 0
	f := new(File)
	for i := range 1 + g.IntN(4) {
		f.fields = append(f.fields, g.field(fmt.Sprint("c", i), g.IntN(5)))
	}
	budget := pick(g.Rand, maxLevels, maxLevels, maxLevels/4, maxLevels/32)
	for g.made < budget*len(f.fields) && len(f.rows) < budget {
		f.rows = append(f.rows, g.members(f.fields))
	}
	for left, most := len(f.rows), len(f.rows)/pick(g.Rand, 1, 1, 4)+1; left > 0; {
		rows := min(pick(g.Rand, most, most, most, g.IntN(most+1), 1, 0), left)
		f.Groups, left = append(f.Groups, rows), left-rows
	}
	return f, f.write(g.Rand, g.storesSchema, properties)
}

// Schema returns the fields of a read with no options, without their metadata.
func (f *File) Schema() *arrow.Schema { return f.Expect(Selection{}).Schema }

// String describes the file, for the log of a test that fails.
func (f *File) String() string {
	return fmt.Sprintf("row groups of %v rows\n%s\n%v", f.Groups, f.layout, f.Schema())
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
