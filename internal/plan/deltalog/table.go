// Package deltalog reads the log of a Delta table: its schema, its live files and their deleted
// rows. Comments name the sections of Delta's PROTOCOL.md.
package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Folder holds the log, at the top of a table.
const Folder = "_delta_log/"

// Latest stands for a table's newest version.
const Latest = -1

// Reader reads one version of the tables in a store.
type Reader struct {
	Store   store.Store
	Version int64
	// Records reads those of some columns that a Parquet file has. They must stay valid for good.
	Records func(ctx context.Context, file store.Object, columns []string) iter.Seq2[arrow.RecordBatch, error]
}

// Table is one version of a table.
type Table struct {
	Root    string // its folder, which is "" or ends with a slash
	Version int64
	Schema  *arrow.Schema
	Mapping *schema.Mapping
	Keys    []Key
	Files   []File // in the order of their names

	columns map[string]column // those that statistics may describe, by pathKey
	vectors vectorFiles
}

// Key is a partition column.
type Key struct {
	arrow.Field
	Stored string // its name in the log
}

// File is a live file.
type File struct {
	store.Object
	Table  *Table
	Values store.Values

	statistics statistics // or nil
	vector     *vector    // or nil
}

// Read returns the table in a folder. Its errors continue "The folder is a Delta table, and".
func (r Reader) Read(ctx context.Context, root string) (*Table, error) {
	segment, err := r.segment(ctx, root)
	if err != nil {
		return nil, err
	}
	s := snapshot{added: map[string]bool{}, removed: map[fileKey]bool{}}
	// Each commit of a busy table may have megabytes, so only some are in memory at a time.
	for commits := range slices.Chunk(segment.commits, 4*store.Requests) {
		if err := r.replay(ctx, root, commits, &s); err != nil {
			return nil, err
		}
	}
	s.inCheckpoint = true
	if err := r.replay(ctx, root, segment.checkpoint, &s); err != nil {
		return nil, err
	}
	sidecars := s.sidecars
	if err := r.replay(ctx, root, sidecars, &s); err != nil {
		return nil, err
	}
	t := &Table{Root: root, Version: segment.version, vectors: vectorFiles{store: r.Store}}
	if err := t.describe(s.protocol, s.metadata); err != nil {
		return nil, err
	}
	t.addFiles(s.live)
	return t, r.checkReach(ctx, s.live)
}

// replay takes some files of a log into a snapshot, in their order.
func (r Reader) replay(ctx context.Context, root string, files []store.Object, s *snapshot) error {
	parts := make([][]actions, len(files))
	err := parallel.Waiting(ctx, len(files), store.Requests, func(ctx context.Context, i int) (err error) {
		read, names := r.readCommit, resolver{root, store.IsDisk(r.Store)}
		if !strings.HasSuffix(files[i].Name, ".json") {
			read = r.readCheckpoint
		}
		if parts[i], err = read(ctx, files[i], names); err != nil {
			return fmt.Errorf("%s cannot be read: %w", files[i].Name, err)
		}
		return nil
	})
	for i := 0; i < len(parts) && err == nil; i++ {
		for _, part := range slices.Backward(parts[i]) {
			s.take(&part)
		}
	}
	return err
}

// snapshot takes a log's actions from the newest back, so the first word on anything stands. See
// "Action Reconciliation".
type snapshot struct {
	protocol *protocol
	metadata *metadata
	live     []*fileAction
	sidecars []store.Object

	added        map[string]bool
	removed      map[fileKey]bool
	inCheckpoint bool // whose tombstones hide nothing
}

// fileKey is what a tombstone removes: a file, as long as it has one deletion vector.
type fileKey struct {
	name, vector string
	offset       int64
}

func (s *snapshot) take(a *actions) {
	if s.protocol == nil {
		s.protocol = a.protocol
	}
	if s.metadata == nil {
		s.metadata = a.metadata
	}
	if s.inCheckpoint {
		s.sidecars = append(s.sidecars, a.sidecars...)
	}
	for i := range slices.Backward(a.files) {
		f := &a.files[i]
		key := fileKey{name: f.name}
		if f.vector != nil {
			key.vector, key.offset = f.vector.storage+f.vector.place, f.vector.offset
		}
		switch {
		case f.removes && !s.inCheckpoint:
			s.removed[key] = true
		case f.removes || s.added[f.name]:
		case s.removed[key]:
			s.added[f.name] = true
		default:
			s.added[f.name], s.live = true, append(s.live, new(*f))
		}
	}
}

func (t *Table) addFiles(live []*fileAction) {
	slices.SortFunc(live, func(a, b *fileAction) int { return strings.Compare(a.name, b.name) })
	t.Files = make([]File, len(live))
	partitions := map[string]store.Values{}
	for i, f := range live {
		values, ok := partitions[f.partition]
		if !ok {
			values = t.valuesOf(f.partition)
			partitions[f.partition] = values
		}
		t.Files[i] = File{Object: store.Object{Name: f.name, Size: f.size}, Table: t, Values: values, statistics: f.statistics, vector: f.vector}
	}
}

// checkReach refuses a shallow clone of a table in another store. A store does not know its own
// URL, so this looks for one file of each.
func (r Reader) checkReach(ctx context.Context, live []*fileAction) error {
	seen := map[string]bool{"": true}
	for _, f := range live {
		if seen[f.origin] {
			continue
		}
		seen[f.origin] = true
		if _, err := r.Store.Stat(ctx, f.name); errors.Is(err, context.Canceled) {
			return err
		} else if err != nil {
			return fmt.Errorf("it has rows in %s/%s, which this store does not reach: %w", f.origin, strings.TrimPrefix(f.name, f.origin+"/"), err)
		}
	}
	return nil
}
