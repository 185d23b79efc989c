package fuzz

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

var (
	types       = parquet.Types
	encodings   = parquet.Encodings
	repetitions = parquet.Repetitions
	codecs      = compress.Codecs

	text = testfile.Required("s", types.ByteArray).Converted(schema.ConvertedTypes.UTF8)
)

func fixed(width int) testfile.Node {
	return testfile.Required("f", types.FixedLenByteArray).With(testfile.NodeLength, width)
}

func decimal(node testfile.Node, precision int) testfile.Node {
	return node.Converted(schema.ConvertedTypes.Decimal).With(testfile.NodePrecision, precision).With(testfile.NodeScale, 0)
}

func pick[T any, N uint8 | uint16 | int](n N, choices ...T) T { return choices[int(n)%len(choices)] }

func generate[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 4)) }

// numbers returns n numbers below limit, in runs of random lengths up to longest.
func numbers(n, limit, longest int) []int {
	r, value, left := seeded(n), 0, 0
	return generate(n, func(int) int {
		if left--; left < 0 {
			value, left = r.IntN(limit), r.IntN(longest)
		}
		return value
	})
}

// sampleStrings returns sets of strings that take different paths through the kernels.
func sampleStrings() [][]string {
	r := seeded(0)
	return [][]string{
		{""},
		{"a", "", "é€", "é😀", "é😀 and more"},
		make([]string, 700),
		generate(40, func(i int) string { return fmt.Sprintf("%03d", i) }),
		generate(2500, func(i int) string { return fmt.Sprintf("key/%d/é", i*i) }),
		generate(30, func(int) string { return strings.Repeat("long ", r.IntN(150)) }),
		generate(300, func(i int) string { return string(testfile.Plain[int32](int32(i%9), 0)) }), // like lengths
	}
}

// onePage returns a file that ends its only chunk with the pages, so that a read past
// the last one's end leaves its allocation.
func onePage(node testfile.Node, way uint16, pages ...testfile.Page) testfile.File {
	page := &pages[len(pages)-1]
	if way&pageV2 != 0 && !page.BitPacked {
		page.Kind = testfile.V2
	}
	edit := page.Edit
	page.Edit = func(header testfile.Struct) {
		const unknownField = 99
		header[unknownField] = make([]byte, way>>skewShift%16)
		if edit != nil {
			edit(header)
		}
	}
	return testfile.Column(node, pages...)
}
