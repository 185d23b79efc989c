package footer

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// remoteTail is the first read of a remote file's end. It holds most footers, and adds little to a round trip.
const remoteTail = 512 << 10

// Many reads the footers of a dataset, from any number of goroutines. Files whose
// schemas are stored alike share the memory for that. Its Files have no Whole.
type Many struct {
	Limits     limit.Limits
	Decryption *parquet.FileDecryptionProperties

	largest atomic.Int64 // of the footers so far
	mu      sync.Mutex
	schemas map[string]func() (*File, error) // by SchemaBytes, the first footer that has them
}

// odd counts the footers that could not be indexed. Those of any Many may meet in one dataset.
var odd atomic.Int64

// mostSchemas bounds those that a Many remembers. Most datasets have one, and some one for each file.
const mostSchemas = 8

// Largest returns the bytes of the largest footer so far.
func (m *Many) Largest() int64 { return m.largest.Load() }

// Read reads the footer of a file of the given size. Of a remote one it reads more at once.
func (m *Many) Read(r io.ReaderAt, size int64, remote bool) (*File, error) {
	raw, err := readTail(r, size, m.Limits.FooterSize, m.tail(remote))
	if err != nil {
		return nil, err
	}
	for length := int64(len(raw.data)); ; {
		if largest := m.largest.Load(); largest >= length || m.largest.CompareAndSwap(largest, length) {
			break
		}
	}
	f, err := decodeRaw(raw, size, m.Decryption)
	if err != nil {
		return nil, err
	}
	if err := m.share(f); err != nil {
		return nil, err
	}
	if _, err := f.count(); err != nil {
		return nil, err
	}
	f.compact()
	return f, nil
}

// share gives a footer its schema, which is another's if that has the same.
func (m *Many) share(f *File) error {
	if f.rest == nil { // arrow-go has decoded it, and it is like no other.
		f.schemaBytes = fmt.Sprint(odd.Add(1))
	} else {
		f.schemaBytes = schemaKey(f.rest)
	}
	m.mu.Lock()
	first := m.schemas[f.schemaBytes]
	if first == nil {
		if m.schemas == nil || len(m.schemas) == mostSchemas {
			m.schemas = map[string]func() (*File, error){}
		}
		own := &File{Meta: new(*f.Meta), schemaBytes: f.schemaBytes}
		first = sync.OnceValues(func() (_ *File, err error) {
			own.Meta.Schema, err = buildSchema(own.Meta, m.Limits)
			return own, err
		})
		m.schemas[f.schemaBytes], f.held = first, bytesPerElement*int64(len(f.Meta.GetSchema()))
	}
	m.mu.Unlock()
	like, err := first()
	if f.Meta.Schema = like.Meta.Schema; err != nil || like.Meta.FileMetaData == f.Meta.FileMetaData {
		return err
	}
	f.schemaBytes, f.Meta.FileMetaData.Schema, f.Meta.ColumnOrders = like.schemaBytes, like.Meta.GetSchema(), like.Meta.ColumnOrders
	for i, pair := range f.Meta.KeyValueMetadata() {
		if theirs := like.Meta.KeyValueMetadata(); i < len(theirs) && theirs[i].GetValue() == pair.GetValue() && pair.Value != nil {
			pair.Value = new(theirs[i].GetValue())
		} else {
			f.held += int64(len(pair.GetValue()))
		}
	}
	return nil
}

// bytesPerElement is about what a schema takes for each of its elements.
const bytesPerElement = 600

// compact drops all of a footer's bytes but its row groups, and what was read before them.
func (f *File) compact() {
	f.Whole = nil
	if f.data == nil || len(f.groups) == 0 {
		f.held += bytesPerElement * int64(len(f.groups)) * int64(f.Meta.NumColumns())
		f.data, f.offset = nil, 0
		return
	}
	start := f.groups[0].start
	data := bytes.Clone(f.data[start:f.groups[len(f.groups)-1].end])
	for i, g := range f.groups {
		f.all[i].data = data[g.start-start : g.end-start]
	}
	f.data = nil
}

// Size returns about how much memory a footer from a Many has to itself.
func (f *File) Size() int64 {
	size := f.held + 1<<10 + int64(len(f.groups))*int64(unsafe.Sizeof(rowGroup{}))
	for i := range f.all {
		size += f.RowGroupSize(i)
	}
	return size
}

// SchemaBytes returns something that two footers from a Many have in common only if their schemas are the same.
func (f *File) SchemaBytes() string { return f.schemaBytes }

// tail guesses how much of a file's end holds its footer. A dataset's files are alike,
// so those that were read say more than any constant.
func (m *Many) tail(remote bool) int64 {
	guess, least := int64(tailSize), int64(4<<10)
	if remote {
		guess, least = remoteTail, tailSize
	}
	if largest := m.largest.Load(); largest > 0 {
		guess = 2 * largest
	}
	return max(guess, least)
}

// schemaKey returns the stored bytes of all that buildSchema looks at.
func schemaKey(footer []byte) string {
	const schemaField, columnOrdersField = 2, 7
	var key []byte
	r := thrift.NewReader(footer)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		start := r.Pos()
		if r.Skip(typ); id == schemaField || id == columnOrdersField {
			key = append(append(key, byte(id), byte(typ)), footer[start:r.Pos()]...)
		}
	}
	return string(key)
}
