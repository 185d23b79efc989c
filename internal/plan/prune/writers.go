package prune

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// claims is a set of the things that a file says about a column's values.
type claims uint8

const (
	chunkBounds claims = 1 << iota
	chunkNulls
	pageBounds
	pageNulls
	bloomClaims
	offsetIndex

	allBounds = chunkBounds | pageBounds
	allNulls  = chunkNulls | pageNulls
)

// version is a major and a minor version and a patch.
type version [3]int

// unfixed is later than any version.
var unfixed = version{math.MaxInt}

// defect is what some versions of a writer get wrong, in such a way that rows would be lost.
type defect struct {
	writer      string  // as created_by has it before any version, in lower case
	first, next version // the first with the defect, and the first without
	wrong       claims
	in          func(*keys) bool
}

// defects is the table in docs/filters.md, which gives the sources.
var defects = []defect{
	{"parquet-mr", version{}, version{1, 10}, allBounds, sortsUnsigned},

	{"parquet-cpp", version{}, version{1, 3}, allBounds, sortsUnsigned},
	{"parquet-cpp", version{}, unfixed, allBounds, (*keys).bigEndian},
	{"parquet-cpp-arrow", version{}, version{4}, allBounds, (*keys).bigEndian},
	{"parquet-cpp", version{1, 5}, unfixed, chunkNulls, isDictionaryOfBytes},
	{"parquet-cpp-arrow", version{}, version{11}, chunkNulls, isDictionaryOfBytes},
	{"parquet-cpp-arrow", version{6}, version{11}, chunkBounds, isDictionaryOfBytes},

	{"polars", version{}, unfixed, chunkBounds, sortsOtherwise},
	{"polars", version{}, unfixed, pageBounds, isUnsigned},
	{"polars", version{}, unfixed, allNulls, isDictionary},
	{"arrow2", version{}, unfixed, allBounds | allNulls, everyColumn},

	{"fastparquet-python", version{}, unfixed, chunkBounds, isDictionary},

	{"parquet-rs", version{}, version{5, 2}, allBounds, (*keys).inBytes},
	{"parquet-rs", version{}, version{13}, allBounds, (*keys).bigEndian},
	{"parquet-rs", version{}, unfixed, allBounds, isVariableDecimal},
	{"datafusion", version{}, unfixed, allBounds, isVariableDecimal},

	// arrow-go; and with no version, xitongsys/parquet-go and fraugster/parquet-go.
	{"parquet-go", version{}, version{1}, pageBounds | pageNulls | offsetIndex, everyColumn},
	{"parquet-go", version{}, version{18, 7}, allBounds, (*keys).inBytes},
	{"parquet-go", version{}, version{18, 9}, allBounds, isDictionaryOfBytes},
	{"parquet-go", version{}, version{18, 5}, bloomClaims, everyColumn},
	{"parquet-go", version{}, version{18, 8}, bloomClaims, isDictionary},
	{"parquet-go", version{}, version{18, 8}, offsetIndex, isRepeated},

	{"github.com/segmentio/parquet-go", version{}, unfixed, allBounds, sortsOtherwise},
	{parquetGo, version{}, version{0, 23}, chunkBounds, (*keys).inBytes},
	{parquetGo, version{}, version{0, 32, 1}, allBounds, (*keys).bigEndian},
	{parquetGo, version{}, version{0, 33}, allBounds, isFloat},
	{parquetGo, version{}, version{0, 34}, pageBounds, (*keys).inBytes},
	{parquetGo, version{0, 26}, version{0, 33}, bloomClaims, isDictionary},

	{"clickhouse", version{}, version{25, 8}, allBounds, (*keys).bigEndian},
	{"cudf", version{}, version{24, 4}, allBounds, isDecimal},
	{"", version{}, unfixed, allBounds, isDecimal}, // as cuDF was before 24.02
	{"parquet.net", version{}, unfixed, allBounds, (*keys).inBytes},
}

const parquetGo = "github.com/parquet-go/parquet-go"

func everyColumn(*keys) bool         { return true }
func isRepeated(k *keys) bool        { return k.leaf.MaxRep() > 0 }
func isFloat(k *keys) bool           { return k.stored.Order == predicate.Float }
func isUnsigned(k *keys) bool        { return k.stored.Order == predicate.Unsigned }
func isDecimal(k *keys) bool         { return k.decimal }
func isVariableDecimal(k *keys) bool { return k.decimal && k.leaf.Width == 0 }
func isDictionary(k *keys) bool      { return k.dictionary }
func isDictionaryOfBytes(k *keys) bool {
	return k.dictionary && k.leaf.Physical == parquet.Types.ByteArray
}
func sortsUnsigned(k *keys) bool  { return k.inBytes() || isUnsigned(k) }
func sortsOtherwise(k *keys) bool { return sortsUnsigned(k) || isFloat(k) } // than a signed integer

// distrusted returns what a file's writer is known to get wrong for a column. A version
// that is missing may be any.
func distrusted(writer *metadata.AppVersion, k *keys) (wrong claims) {
	v := version{writer.Version.Major, writer.Version.Minor, writer.Version.Patch}
	for _, d := range defects {
		within := v == version{} || slices.Compare(v[:], d.first[:]) >= 0 && slices.Compare(v[:], d.next[:]) < 0
		if rest, ok := strings.CutPrefix(writer.App, d.writer); ok && (rest == "" || rest[0] == ' ') && within && d.in(k) {
			wrong |= d.wrong
		}
	}
	return wrong
}
