// Package pqiceberg reads an Iceberg table's scan with pqgpu. iceberg-go plans it.
package pqiceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Scan says which rows of a table to read. Columns and limits are pqgpu's own options.
type Scan struct {
	Filter     iceberg.BooleanExpression // or nil for all rows
	SnapshotID int64                     // or 0 for the current one

	_ [0]func() // A Scan is not comparable, so it can gain fields that are not.
}

// Plan returns the dataset of a scan's rows. What pqgpu cannot apply, such as equality deletes, is
// an error that matches errors.ErrUnsupported.
func Plan(ctx context.Context, t *table.Table, scan Scan) (*Dataset, error) {
	rowFilter := cmp.Or[iceberg.BooleanExpression](scan.Filter, iceberg.AlwaysTrue{})
	planning := []table.ScanOption{table.WithRowFilter(rowFilter)}
	if scan.SnapshotID != 0 {
		planning = append(planning, table.WithSnapshotID(scan.SnapshotID))
	}
	schema, schemaErr := t.Scan(planning...).Projection()
	tasks, tasksErr := t.Scan(planning...).PlanFiles(ctx)
	fileIO, ioErr := t.FS(ctx)
	if err := cmp.Or(schemaErr, tasksErr, ioErr); err != nil {
		return nil, err
	}
	s := source{fileIO, storeOf(fileIO, t.MetadataLocation()), map[string]table.FileScanTask{}}
	var files []pqgpu.DataFile
	for _, task := range tasks {
		if len(task.EqualityDeleteFiles) > 0 || task.File.FileFormat() != iceberg.ParquetFile {
			return nil, fmt.Errorf("%w: %s has equality deletes, or is not Parquet", errors.ErrUnsupported, task.File.FilePath())
		}
		if f := s.file(task.File); s.tasks[f.Name].File == nil { // A large file is several tasks.
			f.Partition = partition(task.File, t.Metadata().PartitionSpecByID(int(task.File.SpecID())), schema)
			files, s.tasks[f.Name] = append(files, f), task
		}
	}
	options, optionsErr := readOptions(schema, t.NameMapping(), rowFilter)
	dataset, err := pqgpu.OpenFiles(ctx, s.store, files)
	if err := cmp.Or(optionsErr, err); err != nil {
		return nil, err
	}
	return &Dataset{dataset, dataset, append(options, pqgpu.WithDeletedRows(s.deleted))}, nil
}

// source is a scan's files, by the names that its store has for them.
type source struct {
	io    icebergio.IO
	store pqgpu.Store
	tasks map[string]table.FileScanTask
}

func (s source) file(f iceberg.DataFile) pqgpu.DataFile {
	name := strings.TrimPrefix(strings.TrimPrefix(f.FilePath(), "file://"), "file:")
	return pqgpu.DataFile{Object: pqgpu.Object{Name: name, Size: f.FileSizeBytes()}}
}
