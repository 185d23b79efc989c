package pqarrow

import (
	"context"

	arrowgo "github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// skipRows bounds the memory of rows that are read only to get past them.
const skipRows = 1 << 16

// levelReader serves a ColumnReader's levels, which the engine does not keep. Only
// when they are asked for, a reader of arrow-go's follows to the same rows.
type levelReader struct {
	source   *source
	field    int
	stream   *stream
	from, to int64 // the rows of the last batch

	follower *arrowgo.ColumnReader
	loaded   [2]int64 // the rows of its last batch
}

func (l *levelReader) get(accessor func(*arrowgo.ColumnReader) ([]int16, error)) (levels []int16, err error) {
	err = parallel.Guard(func() (err error) {
		if err = l.follow(); err == nil {
			levels, err = accessor(l.follower)
		}
		return err
	})
	if err != nil {
		l.close()
	}
	return levels, err
}

func (l *levelReader) follow() error {
	if l.follower != nil && l.loaded == [2]int64{l.from, l.to} {
		return nil
	}
	if l.follower == nil || l.loaded[1] > l.from {
		if err := l.restart(); err != nil {
			return err
		}
	}
	for at := l.loaded[1]; at < l.from; at += skipRows {
		if err := l.follower.LoadBatch(min(skipRows, l.from-at)); err != nil {
			return err
		}
	}
	l.loaded = [2]int64{l.from, l.to}
	return l.follower.LoadBatch(l.to - l.from)
}

func (l *levelReader) restart() error {
	l.close()
	fr, err := l.source.arrowGo()
	if err != nil {
		return err
	}
	columns := make(map[int]bool)
	for _, leaf := range l.stream.file.Tree.Leaves {
		columns[leaf.Column] = true
	}
	l.follower, err = fr.GetFieldReader(context.Background(), l.field, columns, l.stream.rowGroups)
	return err
}

func (l *levelReader) close() {
	if l.follower != nil {
		l.follower.Release()
	}
	l.follower, l.loaded = nil, [2]int64{}
}
