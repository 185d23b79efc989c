package pqiceberg

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// deleted returns the positions in a file's deletion vector, or else in its position delete files.
func (s source) deleted(ctx context.Context, name string) (positions []int64, _ error) {
	task := s.tasks[name]
	for _, f := range task.DeletionVectorFiles {
		vector, err := dv.ReadDV(s.io, f)
		if err != nil {
			return nil, err
		}
		for position := range vector.Positions() {
			positions = append(positions, int64(position))
		}
	}
	if len(task.DeletionVectorFiles) > 0 || len(task.DeleteFiles) == 0 {
		return positions, nil
	}
	var files []pqgpu.DataFile
	for _, f := range task.DeleteFiles {
		files = append(files, s.file(f))
	}
	deletes, err := pqgpu.OpenFiles(ctx, s.store, files)
	if err != nil {
		return nil, err
	}
	reader, err := deletes.Records(ctx, pqgpu.WithColumns("pos"), pqgpu.WithFilter(filter.Equal("file_path", task.File.FilePath())))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		positions = append(positions, reader.RecordBatch().Column(0).(*array.Int64).Values()...)
	}
	return positions, reader.Err()
}
