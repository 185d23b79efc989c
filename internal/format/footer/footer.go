// Package footer reads a Parquet file's footer, which is not trusted, and says
// where the file's column chunks are and how to decrypt them.
package footer

import (
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/pages"
)

// File is a checked footer. Its methods may be called from several goroutines.
type File struct {
	// Meta may lack its RowGroups: see Whole. Its Schema leaves out empty groups and
	// annotations that do not apply. After Read it has no FileDecryptor, and its Size is 0.
	Meta *metadata.FileMetaData
	// Whole returns Meta with its RowGroups, which the first call may have to decode.
	Whole func() *metadata.FileMetaData

	// Notes is nil unless whoever keeps the footer has room for them.
	Notes *Notes

	groups []rowGroup
	// The contents of all row groups, or of some, or neither if Meta has the row groups.
	all    []contents
	some   map[int]*contents
	data   []byte // the footer that those are of, for Whole
	offset int64  // of that in the file, or 0 if parts of it cannot be read again: it is encrypted, or signed
	rest   []byte // that footer without its row groups, until the schema is built

	// A Many sets these.
	schemaBytes string
	held        int64

	size   int64
	rows   int64
	padded bool     // chunk sizes may be too small, see chunkPadding
	keys   *keyring // nil unless the file is encrypted and the caller gave properties
}

// Read reads the footer of a file of the given size. Decryption may be nil; it
// is not modified, so it can serve any number of files.
func Read(r io.ReaderAt, size int64, limits limit.Limits, decryption *parquet.FileDecryptionProperties) (*File, error) {
	raw, err := readTail(r, size, limits.FooterSize, tailSize)
	if err != nil {
		return nil, err
	}
	f, err := decodeRaw(raw, size, decryption)
	if err != nil {
		return nil, err
	}
	return f.check(limits)
}

func decodeRaw(raw rawFooter, size int64, decryption *parquet.FileDecryptionProperties) (f *File, err error) {
	f = &File{Meta: &metadata.FileMetaData{}, size: size}
	if raw.encrypted {
		err = f.decodeEncrypted(raw, decryption)
	} else {
		err = f.decodePlain(raw, decryption)
	}
	if err != nil {
		return nil, err
	}
	if f.Meta.SetSourceFileSize(size); f.keys == nil {
		f.offset = raw.offset
	}
	return f, nil
}

// Adopt takes over a footer that arrow-go's file.NewParquetReader has parsed,
// with its decryption keys. It does not modify meta.
func Adopt(meta *metadata.FileMetaData, size int64) (*File, error) {
	own := *meta
	f := &File{Meta: &own, size: size}
	if d := meta.FileDecryptor; d != nil {
		f.keys = &keyring{
			properties: d.Properties(),
			fileAAD:    []byte(d.FileAad()),
			ctr:        d.Algorithm() == parquet.AesCtr,
			footerKey:  d.GetFooterKey,
		}
	}
	return f.check(limit.Limits{FooterSize: math.MaxInt64, Depth: maxDepth})
}

// contentsOf returns nil if Meta has the row groups.
func (f *File) contentsOf(rowGroup int) *contents {
	if f.all != nil {
		return &f.all[rowGroup]
	}
	return f.some[rowGroup]
}

// NumRowGroups returns the number of row groups.
func (f *File) NumRowGroups() int { return len(f.groups) }

// Rows returns the number of rows in a row group.
func (f *File) Rows(rowGroup int) int64 { return f.groups[rowGroup].rows }

// FirstRow returns the number of rows before a row group.
func (f *File) FirstRow(rowGroup int) int64 { return f.groups[rowGroup].firstRow }

// NumRows returns the rows of all row groups. The footer's own total is not
// used, because some writers leave it at zero.
func (f *File) NumRows() int64 { return f.rows }

// check completes a file whose Thrift structures are decoded.
func (f *File) check(limits limit.Limits) (*File, error) {
	var err error
	if f.Meta.Schema, err = buildSchema(f.Meta, limits); err != nil {
		return nil, err
	}
	return f.count()
}

// count completes a file that has its schema.
func (f *File) count() (*File, error) {
	for _, group := range f.Meta.RowGroups {
		f.groups = append(f.groups, rowGroup{rows: group.NumRows, ordinal: group.GetOrdinal(), hasOrdinal: group.IsSetOrdinal()})
	}
	f.rest, f.Whole = nil, sync.OnceValue(f.decodeRowGroups)
	for i, group := range f.groups {
		if group.rows < 0 || group.rows > math.MaxInt64-f.rows {
			place := pages.Place{RowGroup: i, Page: -1, Offset: -1}
			return nil, corrupt(place, pages.BadFooter, "%d rows after %d in earlier row groups", group.rows, f.rows)
		}
		f.groups[i].firstRow, f.rows = f.rows, f.rows+group.rows
	}
	f.padded = f.Meta.WriterVersion().LessThan(metadata.Parquet816FixedVersion)
	return f, nil
}

func (f *File) decodeRowGroups() *metadata.FileMetaData {
	if f.data == nil {
		return f.Meta
	}
	whole := *f.Meta
	if _, err := decode(&whole.FileMetaData, f.data); err != nil {
		panic(fmt.Sprintf("arrow-go refuses row groups that have the shape of parquet.thrift: %v", err))
	}
	return &whole
}

// nowhere is the place of a fault in the file as a whole.
var nowhere = pages.At(-1)

func corrupt(place pages.Place, code pages.Code, format string, args ...any) error {
	return &pages.CorruptError{Place: place, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// catch turns a panic into an error. That is how arrow-go's schema code, key
// retrievers and prefix verifiers report failure.
func catch(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return call()
}
