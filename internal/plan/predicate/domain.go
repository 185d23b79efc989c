package predicate

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// Order says how values become keys, which are strings that sort as the values do.
type Order uint8

// The orders. A number's key is big-endian, and as wide as the number.
const (
	Unordered Order = iota
	Boolean         // one byte, 0 or 1
	Unsigned
	Signed   // plus half of the range
	Float    // half of the range, plus or minus the bits after the sign; for any NaN all ones
	Bytewise // the bytes themselves
)

// Domain is the keys of a type.
type Domain struct {
	Order Order
	Width int // of a key, unless it is Bytewise
}

// ValueType returns the type of the values behind extensions and dictionaries.
func ValueType(t arrow.DataType) arrow.DataType {
	t = schema.Storage(t)
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return ValueType(dictionary.ValueType)
	}
	return t
}

// DomainOf returns a type's domain, which is zero if its values have no order.
func DomainOf(t arrow.DataType) Domain {
	t = ValueType(t)
	var order Order
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return Domain{Boolean, 1}
	case arrow.IsBaseBinary(id) || id == arrow.FIXED_SIZE_BINARY || schema.IsView(t):
		return Domain{Order: Bytewise}
	case arrow.IsUnsignedInteger(id):
		order = Unsigned
	case id == arrow.FLOAT16 || id == arrow.FLOAT32 || id == arrow.FLOAT64:
		order = Float
	case arrow.IsSignedInteger(id) || isDecimal(t) || schema.Tick(t) != 0:
		order = Signed
	default:
		return Domain{}
	}
	return Domain{order, t.(arrow.FixedWidthDataType).BitWidth() / 8}
}

func isDecimal(t arrow.DataType) bool {
	_, ok := t.(arrow.DecimalType)
	return ok
}

// IntegerKey returns an integer's key, if it is in the domain.
func (d Domain) IntegerKey(n *big.Int) (string, bool) {
	if d.Order == Signed {
		n = new(big.Int).Add(n, d.half())
	}
	if n.Sign() < 0 || n.BitLen() > 8*d.Width {
		return "", false
	}
	return string(n.FillBytes(make([]byte, d.Width))), true
}

// Integer is the inverse of IntegerKey. For a float's key it gives the bits
// after the sign, with the float's sign.
func (d Domain) Integer(key string) *big.Int {
	n := new(big.Int).SetBytes([]byte(key))
	if d.Order == Signed || d.Order == Float {
		n.Sub(n, d.half())
	}
	return n
}

func (d Domain) half() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*d.Width-1)) }

// Infinity returns the bits of a float's positive infinity.
func (d Domain) Infinity() uint64 {
	switch d.Width {
	case 2:
		return 0x7c00
	case 4:
		return 0x7f80_0000
	}
	return 0x7ff0 << 48
}

// NaN returns the key of every NaN.
func (d Domain) NaN() string { return strings.Repeat("\xff", d.Width) }

// FloatKey returns the key of a float's bits.
func (d Domain) FloatKey(bits uint64) string {
	return string(d.AppendKey(nil, binary.LittleEndian.AppendUint64(nil, bits)[:d.Width]))
}

// AppendKey appends the key of a number as Arrow holds it.
func (d Domain) AppendKey(key, number []byte) []byte {
	if d.Order != Float {
		start := len(key)
		key = append(key, number...)
		if slices.Reverse(key[start:]); d.Order == Signed {
			key[start] ^= 0x80
		}
		return key
	}
	var word [8]byte
	copy(word[:], number)
	bits, sign := binary.LittleEndian.Uint64(word[:]), uint64(1)<<(8*d.Width-1)
	switch magnitude := bits &^ sign; {
	case magnitude > d.Infinity():
		bits = math.MaxUint64
	case bits&sign != 0:
		bits = sign - magnitude
	default:
		bits = sign + magnitude
	}
	binary.BigEndian.PutUint64(word[:], bits)
	return append(key, word[8-d.Width:]...)
}

// Value returns the value of a key, as Arrow holds it. A Boolean is one byte.
func (d Domain) Value(key string) []byte {
	if d.Order == Bytewise {
		return []byte(key)
	}
	n := d.Integer(key)
	if d.Order == Float && n.Sign() < 0 { // a sign and a magnitude
		n.Sub(d.half(), n)
	}
	value := n.Mod(n, new(big.Int).Lsh(d.half(), 1)).FillBytes(make([]byte, d.Width))
	slices.Reverse(value)
	return value
}

// first returns the cut before all keys.
func (d Domain) first() cut { return cut{key: strings.Repeat("\x00", d.Width)} }

// last returns the cut after all keys that have an order, which NaN has not.
func (d Domain) last() cut {
	if d.Order == Float {
		return cut{key: d.NaN()}
	}
	return cut{end: true}
}

// after returns the cut between a key and the next.
func (d Domain) after(key string) cut {
	if d.Order == Bytewise {
		return cut{key: key + "\x00"}
	}
	c := afterPrefix(key)
	if !c.end {
		c.key += strings.Repeat("\x00", d.Width-len(c.key))
	}
	return c
}

// afterPrefix returns the cut after all keys that have a prefix.
func afterPrefix(prefix string) cut {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return cut{key: prefix[:i] + string([]byte{prefix[i] + 1})}
		}
	}
	return cut{end: true}
}

func (d Domain) only(key string) interval { return interval{cut{key: key}, d.after(key)} }
