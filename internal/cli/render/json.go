package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// NewJSONL returns a writer of one JSON object a row.
func NewJSONL(out io.Writer) Writer {
	return newLineWriter(out, nil, func(record arrow.RecordBatch) appender {
		return jsonObject(record.Schema().Fields(), record.Columns())
	})
}

func jsonValue(field arrow.Field, values arrow.Array) appender {
	column := columnOf(field, values)
	var text []byte
	return func(dst []byte, i int) []byte {
		var k kind
		text, k = column(text[:0], i)
		return appendJSON(dst, text, k)
	}
}

func appendJSON(dst, text []byte, k kind) []byte {
	switch k {
	case kindNull:
		return append(dst, "null"...)
	case kindWord, kindString:
		return appendJSONString(dst, text)
	case kindBinary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), text), '"')
	default:
		return append(dst, text...)
	}
}

func jsonObject(fields []arrow.Field, children []arrow.Array) appender {
	keys, values := make([][]byte, len(fields)), make([]appender, len(fields))
	for f, field := range fields {
		keys[f], values[f] = append(appendJSONString(nil, []byte(field.Name)), ':'), jsonValue(field, children[f])
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, '{')
		for f, value := range values {
			if f > 0 {
				dst = append(dst, ',')
			}
			dst = value(append(dst, keys[f]...), i)
		}
		return append(dst, '}')
	}
}

func structColumn(a *array.Struct) column {
	children := make([]arrow.Array, a.NumField())
	for f := range children {
		children[f] = a.Field(f)
	}
	object := jsonObject(a.DataType().(*arrow.StructType).Fields(), children)
	return func(dst []byte, i int) ([]byte, kind) { return object(dst, i), kindNested }
}

func listColumn(a array.ListLike) column {
	element := jsonValue(a.DataType().(arrow.ListLikeType).ElemField(), a.ListValues())
	return func(dst []byte, i int) ([]byte, kind) {
		dst = append(dst, '[')
		start, end := a.ValueOffsets(i)
		for e := start; e < end; e++ {
			if e > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(e))
		}
		return append(dst, ']'), kindNested
	}
}

// appendJSONString escapes more than encoding/json does: all that a terminal would act on. A byte
// that is not UTF-8 becomes U+FFFD.
func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, r := range string(text) {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case isActive(r): // None is above U+FFFF.
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

// JSON returns a value as indented JSON that a terminal only shows.
func JSON(value any) (string, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	var b strings.Builder
	for _, r := range string(data) {
		if r != '\n' && isActive(r) { // Only a string can have one.
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String() + "\n", err
}
