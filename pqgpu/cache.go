package pqgpu

import (
	"reflect"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan/cache"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
)

// MetadataCache keeps what the files of datasets say about themselves: their footers, and the bounds, page indexes
// and bloom filters that filters have needed. A look-up whose files are in it asks the store only for pages.
// Any number of datasets and goroutines may share one.
type MetadataCache struct{ cache *cache.Cache }

// NewMetadataCache returns a cache of about some bytes. When it is full, what the reads of the moment
// use stays, and the rest gives way.
func NewMetadataCache(bytes int64) *MetadataCache { return &MetadataCache{cache.New(bytes)} }

// WithMetadataCache says where a dataset keeps its metadata. Datasets of one [Store], as == compares them, share
// what it has of each version of a file. So opening a folder again reads only the footers of its new and changed files.
//
// The default is nil, for a cache of the dataset's own: 32 MiB, or 256 MiB in a store other than the disk, and at most
// 1/16 of a read's memory limit. A [File] always keeps its own footer, and up to 32 MiB beside that.
func WithMetadataCache(cache *MetadataCache) OpenOption {
	return func(s *openSettings) { s.cache = cache }
}

// footers says how a dataset in a store is to read and keep them.
func (s *openSettings) footers(from Store) *dataset.Footers {
	f := &dataset.Footers{Many: footer.Many{Limits: limit.Limits(s.limits), Decryption: s.decryption}}
	if s.cache != nil {
		f.Cache = s.cache.cache
	}
	if reflect.ValueOf(from).Comparable() { // A footer may be refused, or unreadable, with other settings.
		f.Owner = struct {
			Store
			Limits
			*parquet.FileDecryptionProperties
		}{from, s.limits, s.decryption}
	}
	return f
}

// fileNotes returns the place for those of one open file.
func fileNotes() *footer.Notes {
	const most = 32 << 20
	var size atomic.Int64
	return &footer.Notes{Reserve: func(bytes int64) bool { return size.Load()+bytes <= most && size.Add(bytes) <= most }}
}
