package cdevice

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Source is what a stream gives out.
type Source struct {
	DeviceType int32
	Schema     *arrow.Schema
	// Next returns a batch or a record, which need last only until its next call, or io.EOF after the last.
	Next func() (*column.Batch, arrow.RecordBatch, error)
	// Close is called when the stream is released.
	Close func()
}

// stream needs no lock: the spec has consumers serialise their calls.
type stream struct {
	Source
	Options
	plain     arrow.Field // of every batch, which for a wide table takes long to make
	field     arrow.Field // that, as the consumer is told it
	ended     error       // io.EOF or a failure, which every later get_next repeats
	lastError struct {
		text  *byte
		owner uintptr
	}
}

// ExportStream fills out with a stream. It reads no batch.
func ExportStream(source Source, options Options, out *Stream) error {
	if err := available(); err != nil {
		return err
	}
	if out == nil {
		return errors.New("the ArrowDeviceArrayStream to fill is a nil pointer")
	}
	store(out, &Stream{})
	plain := batchField(source.Schema)
	field, err := options.label(plain)
	if err != nil {
		return err
	}
	// Only types that can be described have the layouts that Data knows.
	var trial Schema
	if err := exportSchema(field, &trial); err != nil {
		return err
	}
	releaseSchema(&trial)

	o := newOwner()
	o.stream = &stream{Source: source, Options: options, plain: plain, field: field}
	o.onRelease(o.stream.close)
	store(out, &Stream{
		DeviceType:   source.DeviceType,
		GetSchema:    callbacks.GetSchema,
		GetNext:      callbacks.GetNext,
		GetLastError: callbacks.GetLastError,
		Release:      callbacks.ReleaseStream,
		PrivateData:  o.id,
	})
	return nil
}

func getSchema(c *Stream, out *Schema) int32 {
	return call(c, out != nil, func(s *stream) error { return exportSchema(s.field, out) })
}

func getNext(c *Stream, out *DeviceArray) int32 {
	return call(c, out != nil, func(s *stream) error {
		store(out, &DeviceArray{}) // A released array marks the end.
		if s.ended == nil {
			s.ended = parallel.Guard(func() error { return s.next(out) })
		}
		// An error that wraps io.EOF is a file cut short, and must not pass for the end.
		if s.ended == io.EOF { //nolint:errorlint // See above.
			return nil
		}
		return s.ended
	})
}

func getLastError(c *Stream) *byte {
	if o := ownerOf(c.PrivateData); o != nil {
		return o.stream.lastError.text
	}
	return nil
}

func releaseStream(c *Stream) {
	release(c.PrivateData)
	c.Release = 0
}

// call runs a callback, and turns its error or panic into an errno and a text.
func call(c *Stream, hasOut bool, work func(*stream) error) int32 {
	o := ownerOf(c.PrivateData)
	if o == nil {
		return int32(syscall.EINVAL)
	}
	err := errNilOut
	if hasOut {
		err = parallel.Guard(func() error { return work(o.stream) })
	}
	o.stream.setLastError(err)
	return int32(Errno(err, syscall.EIO))
}

var errNilOut = errors.New("the struct to fill is a null pointer")

// Errno returns the code that stands for an error in C, or otherwise if none does.
func Errno(err error, otherwise syscall.Errno) syscall.Errno {
	var system syscall.Errno
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNilOut), errors.As(err, new(*pages.SchemaError)):
		return syscall.EINVAL
	case errors.Is(err, cuda.ErrUnavailable), errors.Is(err, cuda.ErrContextLost):
		return syscall.ENODEV
	case errors.Is(err, cuda.ErrOutOfMemory):
		return syscall.ENOMEM
	case errors.Is(err, errors.ErrUnsupported), errors.As(err, new(*pages.UnsupportedError)):
		return syscall.ENOSYS
	case errors.As(err, new(*pages.LimitError)):
		return syscall.EOVERFLOW
	case errors.As(err, new(*pages.CorruptError)):
		return syscall.EIO
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return syscall.ECANCELED
	case errors.As(err, &system) && system != 0:
		return system
	case errors.Is(err, fs.ErrNotExist):
		return syscall.ENOENT
	case errors.Is(err, fs.ErrPermission):
		return syscall.EACCES
	}
	return otherwise
}

// Message returns an error's text as C needs it: UTF-8 without NUL.
func Message(err error) string {
	const replacement = "\uFFFD"
	return strings.ReplaceAll(strings.ToValidUTF8(err.Error(), replacement), "\x00", replacement)
}

// next checks the batch, since a consumer takes the stream's word for its layout
// and its kind of memory, and would crash on any other.
func (s *stream) next(out *DeviceArray) error {
	batch, record, err := s.Next()
	if err != nil {
		return err
	}
	var data *Data
	var schema *arrow.Schema
	if batch != nil {
		data, schema = ofBatch(s.plain, batch), batch.Schema
	} else {
		data, schema = ofRecord(s.plain, record), record.Schema()
	}
	defer data.release()
	if data.deviceType() != s.DeviceType {
		return errors.New("a batch is not on the kind of device that the stream declared")
	}
	if schema != s.Schema && !arrow.TypeEqual(batchField(schema).Type, s.plain.Type) {
		return fmt.Errorf("a batch has the fields %v, and the stream %v", batchField(schema).Type, s.plain.Type)
	}
	return data.export(s.Options, out)
}

func (s *stream) setLastError(err error) {
	release(s.lastError.owner)
	s.lastError.text = nil
	if err != nil {
		o := newOwner()
		s.lastError.text, s.lastError.owner = cString(o, Message(err)), o.id
	}
}

func (s *stream) close() {
	s.setLastError(nil)
	_ = parallel.Guard(func() error { // A release has no way to report.
		s.Close()
		return nil
	})
}
