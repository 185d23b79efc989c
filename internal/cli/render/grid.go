package render

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const gap = "  " // between columns

// A layout says how wide each column is, and which are aligned right.
type layout struct {
	widths []int
	right  []bool
}

func newLayout(columns int) layout {
	return layout{widths: make([]int, columns), right: make([]bool, columns)}
}

// widen makes room for a row.
func (l layout) widen(row []string) {
	for c, cell := range row {
		l.widths[c] = max(l.widths[c], runewidth.StringWidth(cell))
	}
}

// line lays out as many of a row's cells as the layout has columns.
func (l layout) line(row []string) string {
	cells := make([]string, len(l.widths))
	for c, width := range l.widths {
		if l.right[c] {
			cells[c] = runewidth.FillLeft(row[c], width)
		} else {
			cells[c] = runewidth.FillRight(row[c], width)
		}
	}
	return strings.TrimRight(strings.Join(cells, gap), " ") + "\n"
}

// Grid returns rows of equal length as aligned lines, each after an indent. It applies [Escape]
// to the cells, and aligns the columns listed in right to the right.
func Grid(indent string, rows [][]string, right ...int) string {
	if len(rows) == 0 {
		return ""
	}
	l := newLayout(len(rows[0]))
	for _, c := range right {
		l.right[c] = true
	}
	escaped := make([][]string, len(rows))
	for r, row := range rows {
		escaped[r] = slices.Clone(row)
		for c, cell := range row {
			escaped[r][c] = Escape(cell)
		}
		l.widen(escaped[r])
	}
	var b strings.Builder
	for _, row := range escaped {
		b.WriteString(indent + l.line(row))
	}
	return b.String()
}

// Clip applies [Escape] to text, and cuts it to a number of cells with an ellipsis.
func Clip(text string, cells int) string {
	// The bound keeps a huge value cheap, and one of endless combining marks short.
	const bytesPerCell = 32
	if limit := cells * bytesPerCell; len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return runewidth.Truncate(Escape(text), cells, "…")
}
