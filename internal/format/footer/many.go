package footer

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// The first read of a remote file's end. Another request costs as much time as a few
// megabytes do, and a footer grows with its file.
const (
	leastRemoteTail = 1 << 20
	mostRemoteTail  = 8 << 20
	remoteTailShare = 256
)

// Many reads the footers of a dataset, from any number of goroutines. Files whose
// schemas are stored alike share one Meta.Schema.
type Many struct {
	Limits     limit.Limits
	Decryption *parquet.FileDecryptionProperties
	Remote     bool

	largest atomic.Int64 // of the footers so far
	schemas sync.Map     // schemaKey -> func() (*pqschema.Schema, error)
}

// Read reads the footer of a file of the given size.
func (m *Many) Read(r io.ReaderAt, size int64) (*File, error) {
	raw, err := readTail(r, size, m.Limits.FooterSize, m.tail(size))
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
	build := func() (*pqschema.Schema, error) { return buildSchema(f.Meta, m.Limits) }
	if f.rest != nil {
		shared, _ := m.schemas.LoadOrStore(schemaKey(f.rest), sync.OnceValues(build))
		build = shared.(func() (*pqschema.Schema, error))
	}
	if f.Meta.Schema, err = build(); err != nil {
		return nil, err
	}
	return f.count()
}

// tail guesses how much of a file's end holds its footer. A dataset's files are alike,
// so those that were read say more than any constant.
func (m *Many) tail(size int64) int64 {
	guess, least := int64(tailSize), int64(4<<10)
	if m.Remote {
		guess, least = leastRemoteTail, max(tailSize, min(size/remoteTailShare, mostRemoteTail))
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
