// Package pqblob reads datasets from object stores, through gocloud.dev/blob.
//
// It imports no cloud's SDK. For S3 or Azure Blob Storage, import the package s3 or azure
// below this one, and for another store, its driver from gocloud.dev. It has been tested
// on SeaweedFS and on mocks, and not on any cloud.
package pqblob

import (
	"context"
	"io/fs"
	"iter"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"

	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const parallelStats = 32

// New returns a bucket's objects, named by their keys. The caller closes the bucket
// when the reads are done.
//
// A connection that drops or stalls is retried from where it stopped. The error for an object that
// has changed matches [pqgpu.ErrChanged], for a missing one that or [fs.ErrNotExist],
// and for denied access [fs.ErrPermission]. No error matches [io.EOF].
func New(bucket *blob.Bucket) pqgpu.Store {
	return &store{client: sdk.For(bucket)}
}

type store struct {
	client sdk.Client
	policy retry.Policy
}

func (s *store) Stat(ctx context.Context, name string) (pqgpu.Object, error) {
	if isFolder(name) {
		return pqgpu.Object{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	attributes, err := s.attributes(ctx, name)
	if err != nil {
		return pqgpu.Object{}, err
	}
	return pqgpu.Object{Name: name, Size: attributes.Size, Version: version(attributes)}, nil
}

func (s *store) attributes(ctx context.Context, name string) (attributes *blob.Attributes, err error) {
	err = s.retry(ctx, func(a *retry.Attempt) (err error) {
		attributes, err = s.client.Attributes(a, name)
		return err
	})
	return attributes, err
}

func (s *store) List(ctx context.Context, prefix string) iter.Seq2[pqgpu.Object, error] {
	return func(yield func(pqgpu.Object, error) bool) {
		for token := blob.FirstPageToken; len(token) > 0; {
			objects, next, err := s.listPage(ctx, prefix, token)
			if err != nil {
				yield(pqgpu.Object{}, err)
				return
			}
			for _, object := range objects {
				if !yield(object, nil) {
					return
				}
			}
			token = next
		}
	}
}

func (s *store) listPage(ctx context.Context, prefix string, token []byte) (objects []pqgpu.Object, next []byte, err error) {
	var page []sdk.Listed
	err = s.retry(ctx, func(a *retry.Attempt) (err error) {
		page, next, err = s.client.ListPage(a, prefix, token)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, listed := range page {
		if !isFolder(listed.Key) {
			objects = append(objects, pqgpu.Object{Name: listed.Key, Size: listed.Size, Version: listedVersion(listed)})
		}
	}
	return objects, next, s.fillVersions(ctx, objects)
}

// fillVersions asks about each object for which the listing gave no version.
func (s *store) fillVersions(ctx context.Context, objects []pqgpu.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelStats)
	for i, object := range objects {
		if object.Version == "" {
			group.Go(func() (err error) {
				objects[i], err = s.Stat(ctx, object.Name)
				return err
			})
		}
	}
	return group.Wait()
}

// isFolder is true of the empty objects that consoles and Hadoop make to stand for folders.
func isFolder(key string) bool { return key == "" || strings.HasSuffix(key, "/") }
