package schema

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Target is the form that a read gives to the batches of one of its files.
type Target struct {
	Schema  *arrow.Schema
	Origins []Origin // for each field
}

// Origin says where one file has a field of a read.
type Origin struct {
	Field    arrow.Field // as the read has it
	Node     int         // among the nodes at its place in the file's tree, or -1 if it is missing
	Children []Origin    // unless it is missing

	// A field that is missing is null, unless it has one of these.
	Value    []byte // that all its slots have, as in an Arrow buffer; a Boolean is one byte
	Position bool   // it is each row's number in the file
}

// IsNull reports whether the field has only nulls, since the file lacks it.
func (o *Origin) IsNull() bool { return o.Node < 0 && o.Value == nil && !o.Position }

// Constant returns the value, or nil for a null, if all rows have the same at a path through structs.
func (t *Target) Constant(path []string) (value []byte, ok bool) {
	origins := t.Origins
	for depth, name := range path {
		i := slices.IndexFunc(origins, func(o Origin) bool { return o.Field.Name == name })
		switch {
		case i < 0:
			return nil, false
		case origins[i].IsNull():
			return nil, true
		case origins[i].Value != nil: // A struct around it may be null.
			return origins[i].Value, depth == 0
		}
		origins = origins[i].Children
	}
	return nil, false
}

// MostSlots returns how many slots of a field's Value its offsets can count.
func (o *Origin) MostSlots() int64 {
	if id := Storage(o.Field.Type).ID(); id != arrow.STRING && id != arrow.BINARY || len(o.Value) == 0 {
		return math.MaxInt64
	}
	return math.MaxInt32 / int64(len(o.Value))
}

// MaxRows returns how many rows the offsets of the top-level constants allow. A nil target has none.
func (t *Target) MaxRows() int64 {
	rows := int64(math.MaxInt64)
	if t != nil {
		for i := range t.Origins {
			rows = min(rows, t.Origins[i].MostSlots())
		}
	}
	return rows
}
