package prune

import (
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// Statistics is what reads believe of a column, over all row groups of a file.
type Statistics struct {
	Nulls    int64  // or footer.Unknown
	Min, Max []byte // bounds as Arrow holds values, or nil if they are not known
}

// StatisticsOf returns those of a leaf. None are known of one in a list.
func StatisticsOf(f *footer.File, node *schema.Node) (s Statistics) {
	var low, high *string
	var last *column
	bounded := true
	for group := range f.NumRowGroups() {
		if f.Rows(group) == 0 {
			continue
		}
		if last = newColumn(f, group, node, false); last == nil || last.inList() {
			return Statistics{Nulls: footer.Unknown}
		}
		switch {
		case !last.whole.nulls:
		case last.nulls < 0 || s.Nulls < 0:
			s.Nulls = footer.Unknown
		default:
			s.Nulls += last.nulls
		}
		if c := &last.whole; c.bounded && low == nil {
			low, high = &c.low, &c.high
		} else if c.bounded {
			*low, *high = min(*low, c.low), max(*high, c.high)
		} else if c.values {
			bounded = false
		}
	}
	if bounded && low != nil {
		s.Min, s.Max = last.domain.Value(*low), last.domain.Value(*high)
	}
	return s
}
