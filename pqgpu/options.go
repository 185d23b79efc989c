package pqgpu

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/read"
)

// ReadOption is an option of a read of a [File] or a [Dataset].
type ReadOption func(*readSettings)

type readSettings struct {
	query        dataset.Query
	backend      Backend
	device       int
	checksums    bool
	validateUTF8 bool
	batchSize    int64
	dropLast     bool
	memory       int64
	footerMemory int64 // the limit of which a dataset's own cache takes a share
	budget       *MemoryBudget
	monitor      *Monitor
	allocator    memory.Allocator
	err          error // of the first option that was given something wrong
}

func defaultRead() readSettings {
	return readSettings{
		query:        dataset.Everything(),
		checksums:    true,
		memory:       read.DefaultMemory,
		footerMemory: read.DefaultMemory,
		allocator:    memory.DefaultAllocator,
	}
}

// WithBackend says where to decode. The default is [Auto].
func WithBackend(backend Backend) ReadOption {
	return func(s *readSettings) { s.backend = backend }
}

// WithDevice says which GPU to use, by its CUDA ordinal. The default is 0.
func WithDevice(ordinal int) ReadOption {
	return func(s *readSettings) { s.device = ordinal }
}

// WithColumns selects fields, in the order given; the others cost no reads. A name
// is a top-level field, or a dotted path into structs, lists and maps, such as
// "user.id". An unknown or repeated name is an error. The default is all fields,
// and with no names batches have only a number of rows.
func WithColumns(names ...string) ReadOption {
	return func(s *readSettings) { s.query.Schema.Columns = append([]string{}, names...) }
}

// WithVariantPath adds a column of the values at a path into a VARIANT, such as "event.user.id" or
// "event.items[0]['unit price']", which is also its name. It comes last, unless [WithColumns] names it. Only
// the file's columns that the path needs are read. It may be given for any number of paths.
//
// The type is a boolean, an integer, a float, a decimal128, a string, a binary, a date32, a time64, a
// timestamp, a UUID or the VARIANT's own. A missing value is null, and so is one of another type, or that does not fit.
func WithVariantPath(path string, t arrow.DataType) ReadOption {
	return func(s *readSettings) {
		s.query.Paths = append(s.query.Paths, predicate.PathColumn{Text: path, Type: t})
	}
}

// WithStrictVariantPaths makes it a [SchemaError] if a value does not read as the type that
// [WithVariantPath] gives. By default it is null.
func WithStrictVariantPaths() ReadOption {
	return func(s *readSettings) { s.query.StrictPaths = true }
}

// WithRowGroups selects row groups by index. They are read in file order, and a
// repeated or missing one is an error. The default is all.
func WithRowGroups(indices ...int) ReadOption {
	return func(s *readSettings) { s.query.RowGroups = append([]int{}, indices...) }
}

// WithRows selects rows [from, to), counted through the selected row groups. A
// range that goes past their end stops there. The default is all.
func WithRows(from, to int64) ReadOption {
	return func(s *readSettings) { s.query.From, s.query.To = from, to }
}

// WithRowIndices selects rows by their numbers, which count from 0 through the selected row
// groups. They must ascend, and one that is repeated or missing is an error. Only the pages that
// hold them are decoded. With [WithRows] too, a row must be in both. No indices, even nil,
// select no rows. The default is all.
func WithRowIndices(indices []int64) ReadOption {
	indices = append([]int64{}, indices...)
	return func(s *readSettings) { s.query.Indices = indices }
}

// WithLimit ends a read after so many rows, counted after any filter. The default is no limit.
func WithLimit(rows int64) ReadOption {
	return func(s *readSettings) { s.query.Limit = rows }
}

// WithOffset passes over the first rows that a read would give, before [WithLimit] counts. So a
// run resumes with the same options, and the number of rows that it had taken. Without a filter
// their pages are not read. The default is 0.
func WithOffset(rows int64) ReadOption {
	return func(s *readSettings) { s.query.Offset = rows }
}

// WithShuffledRowGroups visits the row groups of all files in an order that a seed decides, and that is the
// same on every machine and in every version. Rows keep their order within a row group. The
// default is file order.
func WithShuffledRowGroups(seed uint64) ReadOption {
	return func(s *readSettings) { s.query.Seed, s.query.Window = &seed, nil }
}

// WithShuffledRows shuffles rows, in place of [WithShuffledRowGroups]. They come in windows of up to so many, each of which is
// drawn from 64 or more places, evenly over all files, and mixed on the device. The order depends only on the seed,
// the options that choose rows, and the files.
//
// A window may take a quarter of the memory limit, and a larger one is a [LimitError]. Each place costs a page of every
// column, so a window that has fewer rows than 64 pages reads some of them more than once.
func WithShuffledRows(seed uint64, window int64) ReadOption {
	return func(s *readSettings) { s.query.Seed, s.query.Window = &seed, &window }
}

// WithDropLast gives only batches of the size that [WithBatchSize] says, and every rank of [WithShard] the
// same number of them, with a filter too. The rows that are left over are dropped. By default every row comes.
func WithDropLast() ReadOption {
	return func(s *readSettings) { s.dropLast = true }
}

// WithShard reads one of worldSize consecutive parts of the rows, by its rank from 0. With the same
// options otherwise, the parts together have every row once, and their sizes differ by at most one.
// They are cut after any shuffle, without deleted rows and the row groups that a filter rules
// out by partitions and footers. What is left of a filter comes after that, so it can make them
// unequal, and with a filter all ranks need one version of this library. With [WithShuffledRows] or [WithDropLast]
// they are cut after the filter, whose columns each rank then reads in all files before its first batch. [WithOffset] and [WithLimit] count within the part. The default is rank 0 of 1.
func WithShard(rank, worldSize int) ReadOption {
	return func(s *readSettings) { s.query.Shard, s.query.Shards = int64(rank), int64(worldSize) }
}

// WithFilter keeps only the rows for which a predicate is true. Its columns need not be
// selected. Files, row groups and pages without a match may not be read, so damage in
// them goes unseen. [WithRows] and [WithRowIndices] count rows before the filter.
// Several filters must all hold. The default is to keep every row.
func WithFilter(predicate filter.Predicate) ReadOption {
	return func(s *readSettings) { s.query.Filters = append(s.query.Filters, predicate) }
}

// WithoutStatistics skips nothing by a file's statistics, page indexes, bloom filters and
// dictionaries. By default they are believed, unless they contradict themselves or their writer is known to
// get them wrong. The command "pqgpu check" says whether a file needs this.
func WithoutStatistics() ReadOption {
	return func(s *readSettings) { s.query.NoStatistics = true }
}

// WithDictionaries reads the named fields as Arrow dictionary arrays with 32-bit
// indices. Each batch has its own dictionary: its chunk's, and then the values of
// any pages that do not use that. By default dictionaries are decoded.
func WithDictionaries(names ...string) ReadOption {
	return func(s *readSettings) { s.query.Schema.Dictionaries = slices.Clone(names) }
}

// WithLargeOffsets gives strings, binaries and lists 64-bit offsets. By default a
// batch is split before a column's strings pass 2 GiB.
func WithLargeOffsets() ReadOption {
	return func(s *readSettings) { s.query.Schema.LargeOffsets = true }
}

// WithStringViews gives strings and binaries as Arrow's string and binary views, at any depth.
// A dictionary's strings are then not repeated, and on the CPU strings stay in their
// decompressed pages. Dictionary arrays and registered extension types stay as they are. By default
// strings lie end to end, with offsets.
func WithStringViews() ReadOption {
	return func(s *readSettings) { s.query.Views = true }
}

// WithInt96Unit sets the unit of INT96 timestamps. The default is nanoseconds, in
// which a year outside 1677 to 2262 is a [LimitError]. [Rows] needs no unit, and by default takes any year.
func WithInt96Unit(unit arrow.TimeUnit) ReadOption {
	return func(s *readSettings) { s.query.Schema.Int96Unit, s.query.Schema.WideInt96 = unit, false }
}

// WithColumnInt96Unit is [WithInt96Unit] for one column, by its path as a [LimitError] gives it. So
// the other columns keep their nanoseconds. A path that is no INT96 column's has no effect.
func WithColumnInt96Unit(path string, unit arrow.TimeUnit) ReadOption {
	return func(s *readSettings) {
		if s.query.Schema.Int96Units == nil {
			s.query.Schema.Int96Units = map[string]arrow.TimeUnit{}
		}
		s.query.Schema.Int96Units[path] = unit
	}
}

// WithoutCalendarRebase reads the dates and timestamps of Spark's legacy calendar as they are
// stored. By default those before 15 October 1582 are moved so that they keep the day that
// was written, and a timestamp before 1900 is a [LimitError] unless it was written in UTC.
func WithoutCalendarRebase() ReadOption {
	return func(s *readSettings) { s.query.Schema.StoredCalendar = true }
}

// WithoutChecksums skips the pages' stored checksums, which by default are verified.
func WithoutChecksums() ReadOption {
	return func(s *readSettings) { s.checksums = false }
}

// WithUTF8Validation makes a string that is not UTF-8 a [CorruptError]. By default
// its bytes are passed on.
func WithUTF8Validation() ReadOption {
	return func(s *readSettings) { s.validateUTF8 = true }
}
