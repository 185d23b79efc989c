package render

import (
	"bytes"
	"encoding/hex"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// formulaStarts make a spreadsheet run a cell (OWASP, "CSV Injection"). The last four are the
// full-width forms of the first four.
const formulaStarts = "=+-@\t\r\n＝＋－＠"

// negativeNumber is what a spreadsheet takes for a number, though it starts as a formula does.
var negativeNumber = regexp.MustCompile(`^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// CSV says how to write text. It quotes fields itself, since encoding/csv cannot tell a null from
// an empty string.
type CSV struct {
	Terminal bool // apply [Escape]
	Exact    bool // leave formulas as they are
}

// NewCSV returns a writer of RFC 4180's CSV, with a header.
func NewCSV(out io.Writer, schema *arrow.Schema, f CSV) Writer {
	var header []byte
	for i, field := range schema.Fields() {
		if i > 0 {
			header = append(header, ',')
		}
		header = f.appendText(header, []byte(field.Name))
	}
	return newLineWriter(out, append(header, '\n'), f.rowsOf)
}

func (f CSV) rowsOf(record arrow.RecordBatch) appender {
	columns := columnsOf(record)
	var text []byte
	return func(dst []byte, i int) []byte {
		for c, column := range columns {
			if c > 0 {
				dst = append(dst, ',')
			}
			var k kind
			switch text, k = column(text[:0], i); k {
			case kindString, kindNested:
				dst = f.appendText(dst, text)
			case kindBinary:
				dst = appendHex(dst, text)
			default:
				dst = append(dst, text...)
			}
		}
		return dst
	}
}

func (f CSV) appendText(dst, text []byte) []byte {
	if first, _ := utf8.DecodeRune(bytes.TrimLeft(text, " ")); !f.Exact && strings.ContainsRune(formulaStarts, first) && !negativeNumber.Match(text) {
		text = append([]byte{'\''}, text...)
	}
	if f.Terminal {
		text = []byte(Escape(string(text)))
	}
	// Some spreadsheets also split at semicolons and tabs.
	if len(text) > 0 && !bytes.ContainsAny(text, "\",\r\n;\t") {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	dst = append(dst, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...)
	return append(dst, '"')
}

// appendHex writes bytes as PostgreSQL does. Base64 may start with a plus, which starts a formula.
func appendHex(dst, data []byte) []byte {
	return hex.AppendEncode(append(dst, `\x`...), data)
}
