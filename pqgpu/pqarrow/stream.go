package pqarrow

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
)

// Callers stream in order to stay small, so the memory limit of a stream is about what
// arrow-go takes. With Props.Parallel it is enough to keep the cores busy.
const (
	leastSerialMemory, mostSerialMemory = 16 << 20, 64 << 20
	memoryPerCore                       = 128 << 20
)

// stream is a position in the selected rows. It has the engine decode them in batches
// of the size that suits it, and cuts those to the sizes that the caller asks for.
type stream struct {
	schema     *arrow.Schema
	file       *plan.File
	options    read.Options
	rowGroups  []int
	rows       int64
	stepMemory int64
	parallel   bool
	// droppable streams keep nothing from the allocator between calls.
	droppable bool

	next    int64           // the row to return
	batches []batch         // the decoded rows from there on
	stepper *read.Reader    // that works only inside its calls
	cleanup runtime.Cleanup // that closes it if the stream is dropped
	err     error           // lasts until a seek
}

// batch is rows [from, to) of some arrays, and owns a reference to each.
type batch struct {
	columns  []arrow.ArrayData
	from, to int
}

func (fr *FileReader) newStream(columns, rowGroups []int) (*stream, error) {
	shapes, err := fr.selectColumns(columns)
	if err != nil {
		return nil, err
	}
	return fr.streamOf(shapes, rowGroups)
}

func (fr *FileReader) streamOf(shapes []schema.Shape, rowGroups []int) (_ *stream, err error) {
	fields := make([]arrow.Field, len(shapes))
	for i := range shapes {
		fields[i] = shapes[i].Field
	}
	s := &stream{file: new(plan.File), schema: arrow.NewSchema(fields, fr.Manifest.SchemaMeta), rowGroups: slices.Clone(rowGroups), parallel: fr.Props.Parallel}
	if s.rows, err = fr.countRows(rowGroups); err != nil {
		return nil, err
	}
	if s.file.Footer, err = fr.source.footer(); err != nil {
		return nil, reword(err)
	}
	if s.options, s.file.Source, err = fr.source.options(s.parallel); err != nil {
		return nil, err
	}
	if s.file.Tree, err = schema.FromShapes(fr.rdr.MetaData().Schema, shapes); err != nil {
		return nil, err
	}
	s.stepMemory = s.memoryLimit(fr.source.props.BufferedStreamEnabled)
	return s, nil
}

func (s *stream) memoryLimit(buffered bool) int64 {
	// The file's other columns are likely to have readers too.
	share := func(limit int64) int64 {
		return limit / int64(max(s.file.Footer.Meta.NumColumns(), 1)) * int64(len(s.file.Tree.Leaves))
	}
	if s.parallel {
		return max(share(min(int64(runtime.GOMAXPROCS(0))*memoryPerCore, read.DefaultMemory)), mostSerialMemory/2)
	}
	var stored int64 // Unless it is buffered, arrow-go holds a row group's chunks, and the last one's as garbage.
	for i := 0; i < len(s.file.Tree.Leaves) && len(s.rowGroups) > 0 && !buffered; i++ {
		chunk, _ := s.file.Footer.Chunk(s.rowGroups[0], s.file.Tree.Leaves[i]) // The read reports any damage.
		stored += chunk.Size
	}
	return max(min(2*stored, mostSerialMemory), share(leastSerialMemory), leastSerialMemory/4)
}

// probe reads the first byte of each column.
func (s *stream) probe() error {
	if len(s.rowGroups) == 0 {
		return nil
	}
	for _, leaf := range s.file.Tree.Leaves {
		chunk, err := s.file.Footer.Chunk(s.rowGroups[0], leaf)
		if err != nil {
			return reword(err)
		}
		if _, err := s.file.Source.At(context.Background()).ReadAt(make([]byte, min(chunk.Size, 1)), chunk.Offset); err != nil {
			return fmt.Errorf("reading column %q: %w", leaf.Path, err)
		}
	}
	return nil
}

// seek moves to a row. One that is already decoded is not decoded again.
func (s *stream) seek(row int64) {
	if ahead := row - s.next; s.err == nil && ahead >= 0 && ahead <= s.decoded() {
		s.advance(ahead)
		return
	}
	s.close()
	s.next, s.err = row, nil
}

// close frees what has been decoded. The stream can still go on from its row.
func (s *stream) close() {
	for _, p := range s.batches {
		releaseAll(p.columns)
	}
	if s.stepper != nil {
		s.cleanup.Stop()
		s.stepper.Close(nil)
	}
	s.batches, s.stepper = nil, nil
}

func (s *stream) decoded() (rows int64) {
	for _, p := range s.batches {
		rows += int64(p.to - p.from)
	}
	return rows
}

// advance passes rows that are decoded.
func (s *stream) advance(rows int64) {
	s.next += rows
	for rows > 0 {
		p := &s.batches[0]
		n := min(rows, int64(p.to-p.from))
		if p.from, rows = p.from+int(n), rows-n; p.from == p.to {
			releaseAll(p.columns)
			s.batches[0], s.batches = batch{}, s.batches[1:]
		}
	}
	if s.next == s.rows {
		s.close()
	}
}

// take passes the pieces of each field's next rows to use, and moves past them.
func (s *stream) take(ctx context.Context, rows int64, use func(j joining, field int, pieces []piece) error) error {
	if s.err != nil {
		return s.err
	}
	rows = max(min(rows, s.rows-s.next), 0)
	err := s.fill(ctx, rows)
	j := joining{mem: s.options.Allocator, alwaysCopy: s.borrows() && s.stepper != nil}
	var pieces []piece
	for i := 0; i < s.schema.NumFields() && err == nil; i++ {
		pieces = pieces[:0]
		for left := int(rows); left > 0; {
			p := s.batches[len(pieces)]
			n := min(left, p.to-p.from)
			pieces, left = append(pieces, piece{p.columns[i], p.from, p.from + n}), left-n
		}
		err = use(j, i, pieces)
	}
	if err != nil {
		s.close()
		s.err = reword(err)
		return s.err
	}
	s.advance(rows)
	return nil
}

// borrows reports whether rows that are decoded ahead stay in Go's memory.
func (s *stream) borrows() bool { return s.droppable && !hostmem.IsCollected(s.options.Allocator) }

// fill decodes at least the next rows.
func (s *stream) fill(ctx context.Context, rows int64) error {
	if s.stepper == nil && rows > 0 && rows == s.rows-s.next {
		return s.decodeRest(ctx)
	}
	for have := s.decoded(); have < rows; {
		mem := s.options.Allocator
		if s.borrows() {
			mem = memory.NewGoAllocator()
		}
		if s.stepper == nil {
			options := s.options
			if options.Allocator, options.MemoryLimit, options.OnDemand = mem, s.stepMemory, true; !s.parallel && options.Devices.Demanded() == nil {
				options.Devices = schedule.Devices{} // CUDA alone takes more memory than the stream may.
			}
			if s.stepper = read.StartRanges(context.Background(), s.rest(), options); hostmem.IsCollected(mem) {
				s.cleanup = runtime.AddCleanup(s, func(r *read.Reader) { r.Close(nil) }, s.stepper)
			}
		}
		output, err := s.stepper.Next()
		if err == nil {
			have += output.Record.NumRows()
			err = s.keep(output.Record, mem)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decodeRest decodes all the remaining rows, with every stage overlapped.
func (s *stream) decodeRest(ctx context.Context) error {
	reader := read.StartRanges(ctx, s.rest(), s.options)
	defer reader.Close(nil)
	for {
		output, err := reader.Next()
		if errors.Is(err, schedule.ErrEnd) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.keep(output.Record, s.options.Allocator); err != nil {
			return err
		}
	}
}

// rest returns the ranges from the stream's row on.
func (s *stream) rest() (ranges []plan.Range) {
	skip := s.next
	for _, group := range s.rowGroups {
		rows := s.file.Footer.Rows(group)
		if skip < rows {
			ranges = append(ranges, plan.Range{File: s.file, RowGroup: group, From: skip, To: rows})
		}
		skip = max(skip-rows, 0)
	}
	return ranges
}

// keep takes over a decoded record, and puts its dictionaries in their final form.
func (s *stream) keep(record arrow.RecordBatch, mem memory.Allocator) (err error) {
	defer record.Release()
	p := batch{columns: make([]arrow.ArrayData, 0, record.NumCols()), to: int(record.NumRows())}
	j := joining{mem: mem, unify: true}
	for i, node := range s.file.Tree.Fields {
		data := record.Column(i).Data()
		if !hasDictionary(node) {
			data.Retain()
		} else if data, err = j.join(nil, []piece{{data, 0, p.to}}); err != nil {
			releaseAll(p.columns)
			return s.inField(i, err)
		}
		p.columns = append(p.columns, data)
	}
	s.batches = append(s.batches, p)
	return nil
}
