package prune

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// keys converts between a column's PLAIN values and a filter's keys, and knows
// which bounds the format orders as keys are. See ColumnOrder in parquet.thrift.
type keys struct {
	leaf           *schema.Leaf
	stored, domain predicate.Domain // of the values in the file, and as they are read
	// sure is the lowest stored key that the calendar leaves as it is.
	sure                string
	decimal, dictionary bool // the latter if some of the chunk's pages are so encoded
	ordered             bool // min_value, max_value and the column index are
	signed              bool // the deprecated min and max, which compare as signed, are
}

func newKeys(f *footer.File, node *schema.Node) keys {
	t := predicate.ValueType(node.Field.Type)
	k := keys{leaf: node.Leaf, domain: predicate.DomainOf(t)}
	if w := k.leaf.Widening; w != nil {
		t = w.From
	}
	if k.stored = predicate.DomainOf(t); k.leaf.Calendar != schema.Gregorian {
		perDay := big.NewInt(int64(24*time.Hour) / schema.Tick(t))
		k.sure, _ = k.stored.IntegerKey(perDay.Mul(perDay, big.NewInt(k.leaf.Calendar.FirstSureDay())))
	}
	k.decimal = arrow.IsDecimal(t.ID())
	if !readAsAnnotated(f, node) {
		return k
	}
	k.signed = !k.inBytes() && k.stored.Order != predicate.Unsigned
	if orders := f.Meta.ColumnOrders; len(orders) == f.Meta.NumColumns() {
		order := orders[k.leaf.Column]
		k.ordered = order.IsSetTYPE_ORDER() || order.IsSetIEEE_754_TOTAL_ORDER() && k.stored.Order == predicate.Float
		k.signed = k.signed && k.ordered
	} else if k.stored.Order == predicate.Float {
		k.signed = false // The rules for NaN came with orders. Without them, one can displace a bound unseen.
	}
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

// mayOverflow reports whether a value may lie beyond the type that it is read as, and so pass a
// test that none of that type does. Only decoding it gives the error.
func (k *keys) mayOverflow() bool {
	return k.leaf.Physical == parquet.Types.Int96 || k.leaf.Widening != nil && schema.Tick(k.leaf.Widening.From) != 0
}

func (k *keys) inBytes() bool {
	return k.leaf.Physical == parquet.Types.ByteArray || k.leaf.Physical == parquet.Types.FixedLenByteArray
}

// bigEndian reports whether the values are decimals in bytes.
func (k *keys) bigEndian() bool { return k.inBytes() && k.stored.Order == predicate.Signed }

// bound adds a minimum and a maximum to a summary, if they make sense. With a
// NaN as either, a writer's comparisons may have missed any value. An empty
// maximum is what some leave where they have none.
func (k *keys) bound(s *summary, minimum, maximum []byte) {
	low, lowOK := k.key(minimum)
	high, highOK := k.key(maximum)
	nan := k.domain.Order == predicate.Float && (low == k.domain.NaN() || high == k.domain.NaN())
	s.low, s.high, s.bounded = low, high, lowOK && highOK && !nan && len(maximum) > 0
}

// key returns the key of a PLAIN value, as the value is read.
func (k *keys) key(plain []byte) (key string, ok bool) {
	switch {
	case k.stored.Order == predicate.Bytewise: // It may be truncated, even if its length is fixed.
		return string(plain), true
	case k.leaf.Width > 0 && len(plain) != k.leaf.Width:
		return "", false
	case k.bigEndian():
		key, ok = integerKey(k.stored, plain)
	default:
		key, ok = littleEndianKey(k.stored, plain)
	}
	switch w := k.leaf.Widening; {
	case !ok || key < k.sure:
		return "", false
	case w == nil:
		return key, true
	case w.Divisor != 0:
	case k.domain.Order != predicate.Float:
		return k.domain.IntegerKey(new(big.Int).Mul(k.stored.Integer(key), w.Factor))
	case w.From.ID() == arrow.FLOAT32:
		return k.domain.FloatKey(math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(plain))))), true
	}
	return "", false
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
	if w := k.leaf.Widening; w != nil {
		if k.domain.Order == predicate.Float || w.Divisor != 0 {
			return nil, false
		}
		n, rest := new(big.Int).QuoRem(k.domain.Integer(key), w.Factor, new(big.Int))
		if key, ok = k.stored.IntegerKey(n); !ok || rest.Sign() != 0 {
			return nil, true // No stored value is read as that.
		}
	}
	d, width := k.stored, k.leaf.Width
	switch {
	case key < k.sure:
		return nil, false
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
