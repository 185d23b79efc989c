package predicate

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// ParseValue returns the value of a type that some text spells, as an Arrow buffer holds it. A
// Boolean is one byte. Only a float is rounded.
func ParseValue(text string, t arrow.DataType) ([]byte, error) {
	if value := parseValue(text, t); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("%q is not a value of type %s", text, t)
}

func parseValue(text string, t arrow.DataType) []byte {
	d, values := DomainOf(t), ValueType(t)
	literal := spelling(syntax.Number, text)
	switch {
	case d.Order == Unordered:
		return nil
	case d.Order == Bytewise:
		key, err := bytesOf(syntax.Literal{Text: text}, t)
		if fixed, ok := values.(arrow.FixedWidthDataType); err != nil || ok && fixed.Bytes() != len(key) {
			return nil
		}
		if bytes, ok := values.(arrow.BinaryDataType); ok && bytes.IsUtf8() && !utf8.ValidString(key) {
			return nil
		}
		return append([]byte{}, key...)
	case d.Order == Boolean:
		return map[string][]byte{"false": {0}, "true": {1}}[literal.Text]
	case d.Order == Float && d.Width > 2: // A key would lose the sign of a zero.
		return parseFloat(text, d.Width)
	case schema.Tick(values) != 0 && strings.HasSuffix(text, "s"): // as every time.Duration does
		literal = syntax.Literal{Kind: syntax.Interval, Text: text}
	case schema.Tick(values) != 0:
		literal = syntax.Literal{Kind: syntax.String, Text: text}
	}
	at, err := locate(literal, t, d)
	if err != nil || at.from == at.to {
		return nil
	}
	if decimal, ok := values.(arrow.DecimalType); ok && len(new(big.Int).Abs(d.Integer(at.from.key)).String()) > int(decimal.GetPrecision()) {
		return nil
	}
	return d.Value(at.from.key)
}

func parseFloat(text string, width int) []byte {
	switch f, err := strconv.ParseFloat(text, 8*width); {
	case err != nil:
		return nil
	case width == 4:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f)))
	default:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f))
	}
}

// spelling returns the literal of a kind that text from outside a filter stands for.
func spelling(kind syntax.Kind, text string) syntax.Literal {
	return syntax.Literal{Kind: kind, Text: strings.Replace(strings.ToLower(text), "infinity", "inf", 1)}
}
