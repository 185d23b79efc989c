package pqiceberg

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/io/gocloud/blobfs"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// storeOf returns the files of a table whose metadata lies at a location, by their own locations.
func storeOf(files icebergio.IO, location string) pqgpu.Store {
	switch files := files.(type) {
	case icebergio.LocalFS:
		return pqgpu.LocalStore()
	case *blobfs.FileIO: // Its Open starts a request for the whole object, under the context that made the table.
		authority, _ := splitLocation(location)
		return &bucket{Store: pqgpu.FSStore(fileSystem{files}), blobs: files.Bucket, authority: authority}
	}
	return pqgpu.FSStore(fileSystem{files})
}

type fileSystem struct{ io icebergio.IO }

func (f fileSystem) Open(name string) (fs.File, error) { return f.io.Open(name) }

// bucket makes one request for a range, under the read's context. A table's files never change.
type bucket struct {
	pqgpu.Store
	blobs     *blob.Bucket
	authority string
	retry     retry.Policy
}

func (b *bucket) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	authority, key := splitLocation(object.Name)
	if authority != b.authority { // iceberg-go says why not.
		return b.Store.ReadRange(ctx, object, data, offset)
	}
	return b.retry.Do(ctx, func(a *retry.Attempt) error {
		body, err := b.blobs.NewRangeReader(a, key, offset, int64(len(data)), nil)
		if gcerrors.Code(err) == gcerrors.NotFound {
			return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
		} else if err != nil { // The cloud's SDK has retried that.
			return err
		}
		defer body.Close()
		if body.Size() != object.Size {
			return fmt.Errorf("%w: it has %d bytes, and the table says %d", pqgpu.ErrChanged, body.Size(), object.Size)
		}
		n, err := io.ReadFull(a.Watch(body), data)
		if data, offset = data[n:], offset+int64(n); err != nil {
			return &retry.Transient{Err: fmt.Errorf("the response ended early: %s", err.Error()), Advanced: n > 0}
		}
		return nil
	})
}

// splitLocation takes one such as s3://bucket/key, which is not escaped as a URL would be.
func splitLocation(location string) (authority, key string) {
	_, rest, _ := strings.Cut(location, "://")
	authority, key, _ = strings.Cut(rest, "/")
	return authority, key
}
