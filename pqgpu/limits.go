package pqgpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
)

// OpenOption is an option of [Open], [OpenReader], [OpenDataset], [OpenFiles] and [OpenSplit].
type OpenOption func(*openSettings)

type openSettings struct {
	limits     Limits
	decryption *parquet.FileDecryptionProperties
	version    *int64 // of a table, or nil for the latest
	requests   int
	cache      *MetadataCache
}

// openWith applies and checks the options of an open, which may find tables or not.
func openWith(ctx context.Context, options []OpenOption, findsTables bool) (s openSettings, err error) {
	if ctx.Err() != nil {
		return s, noteof.Error(context.Cause(ctx))
	}
	for _, option := range options {
		option(&s)
	}
	switch {
	case s.cache != nil && (s.cache.cache == nil || s.cache.cache.Bound() <= 0):
		return s, errors.New("a metadata cache must come from NewMetadataCache, and have a positive size")
	case s.requests < 0:
		return s, fmt.Errorf("the most requests at once are given as %d", s.requests)
	case s.version != nil && !findsTables:
		return s, errors.New("only the folder of a Delta table has versions")
	case s.version != nil && *s.version < 0:
		return s, fmt.Errorf("there is no version %d of a table: they count from 0", *s.version)
	}
	s.limits, err = s.limits.orDefaults()
	return s, err
}

// WithDecryption gives the keys of a file that has modular encryption. The
// properties are not changed, and may serve any number of files.
func WithDecryption(properties *parquet.FileDecryptionProperties) OpenOption {
	return func(s *openSettings) { s.decryption = properties }
}

// WithMaxRequests caps the requests that all reads of a dataset, or of a file from [OpenReader], have in flight
// together. It has no effect on the disk. The default is 0: each read goes by the latency and the rate that
// it measures, up to 512.
func WithMaxRequests(requests int) OpenOption {
	return func(s *openSettings) { s.requests = requests }
}

// WithLimits changes what a file may ask for.
func WithLimits(limits Limits) OpenOption {
	return func(s *openSettings) { s.limits = limits }
}

// Limits bounds the things that cannot be read in parts. A file that claims more
// is refused with a [LimitError] before the memory is allocated. A field that is 0
// keeps its default, which is above what real files have. A service that reads
// strangers' files may want far lower ones.
type Limits struct {
	// FooterSize is in bytes. It bounds the schema's paths and tables of levels too,
	// which can be far larger than their footer. The default is 256 MiB.
	FooterSize int64
	// Depth is that of the Parquet schema, where a flat column has 1 and each list
	// adds 2. The default is 128.
	Depth int
	// PageSize is in bytes, stored or decompressed. The default is 1.5 GiB.
	PageSize int64
	// PageValues counts a page's values and nulls. The default is 2^28.
	PageValues int64
	// PageMemory is the bytes that a page and the dictionary of every selected column
	// may take together. The default is 8 GiB.
	PageMemory int64
	// RowSize is the bytes that one row may decode to. The default is 4 GiB.
	RowSize int64
}

func (l Limits) orDefaults() (Limits, error) {
	if min(l.FooterSize, int64(l.Depth), l.PageSize, l.PageValues, l.PageMemory, l.RowSize) < 0 {
		return l, fmt.Errorf("a limit is negative: %+v", l)
	}
	const most = 1 << 48 // more than any memory, and far from wrapping
	return Limits{
		FooterSize: min(cmp.Or(l.FooterSize, limit.Default.FooterSize), most),
		Depth:      cmp.Or(l.Depth, limit.Default.Depth),
		PageSize:   min(cmp.Or(l.PageSize, limit.Default.PageSize), most),
		PageValues: cmp.Or(l.PageValues, limit.Default.PageValues),
		PageMemory: cmp.Or(l.PageMemory, limit.Default.PageMemory),
		RowSize:    min(cmp.Or(l.RowSize, limit.Default.RowSize), most),
	}, nil
}
