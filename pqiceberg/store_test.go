package pqiceberg

import (
	"context"
	"errors"
	"io/fs"
	"testing"

	"github.com/apache/iceberg-go/io/gocloud/blobfs"
	"gocloud.dev/blob/memblob"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestARangeOfABucketIsReadUnderItsOwnContextAndOpensNoFile(t *testing.T) {
	blobs := memblob.OpenBucket(nil)
	if err := blobs.WriteAll(t.Context(), "t/k=a%20b/f", []byte("abcdef"), nil); err != nil {
		t.Fatal(err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	files := blobfs.New(ended, blobs, func(string) (blobfs.ObjectLocation, error) { return blobfs.ObjectLocation{}, fs.ErrInvalid })
	s, data := storeOf(files, "s3://b/t/metadata/1.json"), make([]byte, 3)
	for want, object := range map[error]pqgpu.Object{
		nil: {Name: "s3://b/t/k=a%20b/f", Size: 6}, pqgpu.ErrChanged: {Name: "s3://b/t/k=a%20b/f", Size: 7},
		fs.ErrNotExist: {Name: "s3://b/t/g", Size: 6}, fs.ErrInvalid: {Name: "s3://other/t/k=a%20b/f", Size: 6},
	} {
		if err := s.ReadRange(t.Context(), object, data, 2); !errors.Is(err, want) || want == nil && string(data) != "cde" {
			t.Errorf("%v: got %q and %v", object, data, err)
		}
	}
	if err := s.ReadRange(ended, pqgpu.Object{Name: "s3://b/t/k=a%20b/f", Size: 6}, data, 2); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
