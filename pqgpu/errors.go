package pqgpu

import (
	"errors"
	"strconv"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/pages"
)

// The errors that describe a file, which match with errors.As. Package pages has
// their fields and codes.
type (
	// CorruptError reports bytes that break the Parquet format.
	CorruptError = pages.CorruptError
	// UnsupportedError reports a feature that this reader does not implement.
	UnsupportedError = pages.UnsupportedError
	// LimitError reports a file that needs other options, and names the option.
	LimitError = pages.LimitError
	// SchemaError reports a value that does not fit the field that the caller or a table gave it.
	SchemaError = pages.SchemaError
)

// UnknownColumnError reports that an option names a column which the file, the dataset or the
// schema does not have. If a filter names it, the error matches [filter.Error] too.
type UnknownColumnError struct {
	Column string
	err    error
}

func (e *UnknownColumnError) Error() string {
	if e.err == nil {
		return "there is no column " + strconv.Quote(e.Column)
	}
	return e.err.Error()
}

// Unwrap returns the error that says who named the column.
func (e *UnknownColumnError) Unwrap() error { return e.err }

// planError returns the error of planning a read as the caller gets it.
func planError(err error) error {
	if unknown, ok := errors.AsType[*schema.UnknownError](err); ok {
		return &UnknownColumnError{unknown.Name, err}
	}
	if bad, ok := errors.AsType[*filter.Error](err); ok && errors.As(err, new(*predicate.NoFieldError)) {
		return &UnknownColumnError{bad.Column, err}
	}
	return noteof.Error(err)
}
