package render

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	sampleRows   = 1000 // the rows that are held back to choose the columns' widths
	minCellWidth = 40   // text is never cut shorter than this
	assumedWidth = 120  // of an output that is not a terminal
)

type tableWriter struct {
	out       *bufio.Writer
	schema    *arrow.Schema
	screen    int // in cells, or 0
	cellWidth int

	total, rows int64       // of the file, and written
	more        func() bool // in place of total, or nil

	held    [][]string // the rows so far, until started
	started bool
	layout  layout
}

// NewTable returns a writer of a table for people, of some of a file's total rows. If screen is not
// 0, columns that do not fit in that many cells are left out. The table says what it left out.
func NewTable(out io.Writer, schema *arrow.Schema, total int64, screen int) Writer {
	columns := schema.NumFields()
	return &tableWriter{
		out: bufio.NewWriter(out), schema: schema, total: total, screen: screen, layout: newLayout(columns),
		cellWidth: max(minCellWidth, cmp.Or(screen, assumedWidth)/max(columns, 1)-len(gap)),
	}
}

// NewOpenTable is NewTable for rows whose total is not known. At the end, more says
// whether any were left out.
func NewOpenTable(out io.Writer, schema *arrow.Schema, more func() bool, screen int) Writer {
	w := NewTable(out, schema, 0, screen).(*tableWriter)
	w.more = more
	return w
}

func (w *tableWriter) write(ctx context.Context, record arrow.RecordBatch) error {
	columns := columnsOf(record)
	var text []byte
	for i := range int(record.NumRows()) {
		row := make([]string, len(columns))
		for c, column := range columns {
			var k kind
			text, k = column(text[:0], i)
			row[c] = w.cell(text, k)
		}
		if err := cmp.Or(ctx.Err(), w.add(row)); err != nil {
			return err
		}
	}
	return nil
}

// cell never cuts a number or a time.
func (w *tableWriter) cell(text []byte, k kind) string {
	switch {
	case k == kindNull:
		return "null"
	case k == kindNumber || k == kindWord:
		return string(text)
	case k == kindBinary && !isPlainText(text):
		text = appendHex(nil, text[:min(len(text), w.cellWidth)])
	}
	return Clip(string(text), w.cellWidth)
}

// isPlainText recognises the strings that older writers store as binary.
func isPlainText(data []byte) bool {
	return utf8.Valid(data) && !strings.ContainsFunc(string(data), isActive)
}

func (w *tableWriter) add(row []string) (err error) {
	w.rows++
	if w.started {
		_, err = w.out.WriteString(w.layout.line(row))
	} else if w.held = append(w.held, row); len(w.held) == sampleRows {
		err = w.start()
	}
	return err
}

// start fixes the layout, and writes the heading and the rows that were held.
func (w *tableWriter) start() error {
	var names, types, rules []string
	for c, field := range w.schema.Fields() {
		names, types = append(names, Clip(field.Name, w.cellWidth)), append(types, Clip(TypeName(field.Type), minCellWidth))
		id := field.Type.ID()
		w.layout.right[c] = arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)
	}
	for _, row := range append(w.held, names, types) {
		w.layout.widen(row)
	}
	used := -len(gap)
	for c, width := range w.layout.widths {
		if used += len(gap) + width; w.screen > 0 && c > 0 && used > w.screen {
			w.layout.widths = w.layout.widths[:c]
			break
		}
		rules = append(rules, strings.Repeat("-", width))
	}
	for _, row := range append([][]string{names, types, rules}, w.held...) {
		if _, err := w.out.WriteString(w.layout.line(row)); err != nil {
			return err
		}
	}
	w.started, w.held = true, nil
	return nil
}

func (w *tableWriter) finish(whole bool) error {
	if !w.started && (whole || w.rows > 0) {
		if err := w.start(); err != nil {
			return err
		}
	}
	if whole {
		fmt.Fprintf(w.out, "\n%s\n", w.summary())
	}
	return w.out.Flush()
}

func (w *tableWriter) summary() string {
	text := Count(max(w.total, w.rows), "row")
	if w.more != nil && w.more() {
		text = "the first " + text + "; more left out (see --limit)"
	}
	if left := w.total - w.rows; left > 0 {
		text = fmt.Sprintf("%s of %s; %s left out (see --limit)", Number(w.rows), text, Number(left))
	}
	if left := w.schema.NumFields() - len(w.layout.widths); left > 0 {
		text += fmt.Sprintf("\n%s did not fit (see --columns)", Count(left, "more column"))
	}
	return text
}

// TypeName returns a short name for a type, without its children's nullability and metadata.
func TypeName(t arrow.DataType) string {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return t.ExtensionName()
	case *arrow.MapType:
		return fmt.Sprintf("map<%s, %s>", TypeName(t.KeyType()), TypeName(t.ItemType()))
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("list<%s>[%d]", TypeName(t.Elem()), t.Len())
	case arrow.ListLikeType:
		return fmt.Sprintf("%s<%s>", t.Name(), TypeName(t.Elem()))
	case *arrow.StructType:
		return t.Name()
	}
	return t.String()
}
