package pages

import (
	"fmt"
	"strings"
)

// Place is a position in a file. A number that does not apply is -1.
type Place struct {
	RowGroup int
	Column   string // the leaf column's dotted path, or ""
	Page     int    // counts from 0 within the chunk, the dictionary page included
	Offset   int64  // of the page's header, or else of the damage, in the file
}

// At returns the place of a file offset that belongs to no column chunk.
func At(offset int64) Place {
	return Place{RowGroup: -1, Page: -1, Offset: offset}
}

// describe puts the parts of the place that apply before a message.
func (p Place) describe(message string) string {
	var parts []string
	if p.RowGroup >= 0 {
		parts = append(parts, fmt.Sprintf("row group %d", p.RowGroup))
	}
	if p.Column != "" {
		parts = append(parts, fmt.Sprintf("column %q", p.Column))
	}
	if p.Page >= 0 {
		parts = append(parts, fmt.Sprintf("page %d", p.Page))
	}
	if p.Offset >= 0 {
		parts = append(parts, fmt.Sprintf("offset %d", p.Offset))
	}
	if len(parts) == 0 {
		return message
	}
	return strings.Join(parts, ", ") + ": " + message
}

// CorruptError reports bytes that break the Parquet format.
type CorruptError struct {
	Place
	Code   Code
	Detail string // may be empty
}

func (e *CorruptError) Error() string {
	message := codes[e.Code].meaning
	if e.Detail != "" {
		message += ": " + e.Detail
	}
	return e.describe(fmt.Sprintf("%s [%s]", message, e.Code))
}

// UnsupportedError reports a feature that may be valid Parquet but that this
// reader does not implement.
type UnsupportedError struct {
	Place
	Feature string
}

func (e *UnsupportedError) Error() string {
	return e.describe(e.Feature + " is not supported")
}

// SchemaError reports a value of a sound file that does not fit the field which it is read
// as: a null where that is not nullable, or a VARIANT's value of another type.
type SchemaError struct {
	Place
	Detail string
}

func (e *SchemaError) Error() string { return e.describe(e.Detail) }

// LimitError reports a file that cannot be read with the options in force.
type LimitError struct {
	Place
	Detail string // what is too large
	Option string // the option that lifts the limit
	Limit  string // if that is pqgpu.WithLimits, the field of pqgpu.Limits, such as "PageSize"
}

func (e *LimitError) Error() string {
	return e.describe(fmt.Sprintf("%s (see %s)", e.Detail, e.Option))
}
