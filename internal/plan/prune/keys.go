package prune

import (
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// keys converts between a column's PLAIN values and a filter's keys, and knows
// which bounds a writer ordered as keys are. See ColumnOrder in parquet.thrift.
type keys struct {
	leaf    *schema.Leaf
	domain  predicate.Domain
	ordered bool // min_value, max_value and the column index are
	signed  bool // the deprecated min and max, which compare as signed, are

	chunkBounds bool // a chunk's bounds take in those of all its pages
}

// The first versions that compared unsigned values, and decimals in bytes, as the format says.
var (
	javaUnsigned = metadata.NewAppVersionExplicit("parquet-mr", 1, 10, 0)       // PARQUET-686, PARQUET-1025
	cppUnsigned  = metadata.NewAppVersionExplicit("parquet-cpp", 1, 3, 0)       // PARQUET-686
	cppDecimals  = metadata.NewAppVersionExplicit("parquet-cpp-arrow", 4, 0, 0) // PARQUET-1655
)

func newKeys(f *footer.File, node *schema.Node) keys {
	k := keys{leaf: node.Leaf, domain: predicate.DomainOf(node.Field.Type)}
	if !readAsAnnotated(f, node) {
		return k
	}
	inBytes := k.inBytes()
	k.signed = !inBytes && k.domain.Order != predicate.Unsigned
	if orders := f.Meta.ColumnOrders; len(orders) == f.Meta.NumColumns() {
		order := orders[k.leaf.Column]
		k.ordered = order.IsSetTYPE_ORDER() || order.IsSetIEEE_754_TOTAL_ORDER() && k.domain.Order == predicate.Float
		k.signed = k.signed && k.ordered
	} else if k.domain.Order == predicate.Float {
		k.signed = false // The rules for NaN came with orders. Without them, one can displace a bound unseen.
	}
	writer := f.Meta.WriterVersion()
	if (inBytes || k.domain.Order == predicate.Unsigned) && (writer.LessThan(javaUnsigned) || writer.LessThan(cppUnsigned)) ||
		k.bigEndian() && (writer.App == cppUnsigned.App || writer.LessThan(cppDecimals)) {
		k.ordered = false
	}
	// Polars, which gives no version, merges its pages' bounds as signed, and leaves out pages that have a NaN.
	k.chunkBounds = !strings.HasPrefix(f.Meta.GetCreatedBy(), "Polars") ||
		k.domain.Order != predicate.Float && k.domain.Order != predicate.Unsigned
	return k
}

// readAsAnnotated reports whether a column's type has an order, and the read
// gives that type. One that is not understood reads as bare numbers or bytes,
// which sort in another way.
func readAsAnnotated(f *footer.File, node *schema.Node) bool {
	column := f.Meta.Schema.Column(node.Leaf.Column)
	switch column.LogicalType().(type) {
	case pqschema.DecimalLogicalType:
		_, ok := predicate.ValueType(node.Field.Type).(arrow.DecimalType)
		return ok
	case pqschema.NoLogicalType:
		return node.Leaf.Physical != parquet.Types.Int96 && !annotated(f, node.Leaf.Column)
	}
	return column.LogicalType().SortOrder() != pqschema.SortUNKNOWN
}

// annotated looks in the footer as it was written, with the annotations that Meta.Schema leaves out.
func annotated(f *footer.File, column int) bool {
	for _, element := range f.Meta.GetSchema()[1:] {
		if element.IsSetType() && element.GetNumChildren() == 0 {
			if column--; column < 0 {
				return element.IsSetLogicalType() || element.IsSetConvertedType()
			}
		}
	}
	return true
}

func (k *keys) inBytes() bool {
	return k.leaf.Physical == parquet.Types.ByteArray || k.leaf.Physical == parquet.Types.FixedLenByteArray
}

// bigEndian reports whether the values are decimals in bytes.
func (k *keys) bigEndian() bool { return k.inBytes() && k.domain.Order == predicate.Signed }

// bound adds a minimum and a maximum to a summary, if they make sense. With a
// NaN as either, a writer's comparisons may have missed any value. An empty
// maximum is what some leave where they have none.
func (k *keys) bound(s *summary, minimum, maximum []byte) {
	low, lowOK := k.key(minimum)
	high, highOK := k.key(maximum)
	nan := k.domain.Order == predicate.Float && high == k.domain.NaN()
	s.low, s.high, s.bounded = low, high, lowOK && highOK && low <= high && !nan && len(maximum) > 0
}

func (k *keys) key(plain []byte) (string, bool) {
	switch {
	case k.domain.Order == predicate.Bytewise: // It may be truncated, even if its length is fixed.
		return string(plain), true
	case k.leaf.Width > 0 && len(plain) != k.leaf.Width:
		return "", false
	case k.bigEndian():
		return integerKey(k.domain, plain)
	}
	return littleEndianKey(k.domain, plain)
}

// littleEndianKey returns the key of a value as Arrow holds it, or of an integer of any width.
func littleEndianKey(d predicate.Domain, value []byte) (string, bool) {
	if d.Order == predicate.Bytewise {
		return string(value), true
	}
	reversed := slices.Clone(value)
	slices.Reverse(reversed)
	if d.Order == predicate.Float {
		return d.FloatKey(new(big.Int).SetBytes(reversed).Uint64()), len(value) == d.Width
	}
	key, ok := integerKey(d, reversed)
	return key, ok && (d.Order != predicate.Boolean || key <= "\x01")
}

func integerKey(d predicate.Domain, bigEndian []byte) (string, bool) {
	if len(bigEndian) == 0 {
		return "", false
	}
	n := new(big.Int).SetBytes(bigEndian)
	if d.Order == predicate.Signed && bigEndian[0] >= 0x80 {
		n.Sub(n, power(8*len(bigEndian)))
	}
	return d.IntegerKey(n)
}

func power(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(bits)) }

// plain returns every way in which a writer may have stored a key, if they can be listed.
func (k *keys) plain(key string) (values [][]byte, ok bool) {
	const maxWidth = 64 // of a decimal: twice what any precision needs
	d, width := k.domain, k.leaf.Width
	switch {
	case d.Order == predicate.Bytewise:
		return [][]byte{[]byte(key)}, true
	case width == 0 || width > maxWidth || k.leaf.Physical == parquet.Types.Int96, // Equal values can differ in their bytes.
		d.Order == predicate.Float && key == d.NaN(),
		d.Order != predicate.Float && d.Width < 4: // Writers differ on the bits above a narrow integer.
		return nil, false
	}
	add := func(n *big.Int) {
		value := new(big.Int).Mod(n, power(8*width)).FillBytes(make([]byte, width))
		if !k.bigEndian() {
			slices.Reverse(value)
		}
		values = append(values, value)
	}
	n := d.Integer(key)
	if d.Order != predicate.Float || n.Sign() >= 0 {
		add(n)
	}
	if d.Order == predicate.Float && n.Sign() <= 0 { // A sign and a magnitude, so zero comes twice.
		add(new(big.Int).Sub(power(8*width-1), n))
	}
	return values, true
}
