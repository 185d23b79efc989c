package pqblob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"gocloud.dev/blob/memblob"
	"gocloud.dev/blob/s3blob"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestListedObjectsCanBeRead(t *testing.T) {
	eachStore(t, func(t *testing.T, s *fixture) {
		data := randomBytes(1, 5000)
		want := []string{"logs/a", "logs/city=São Paulo/b+c%2F", "logs2"}
		for _, name := range append(want, "other") {
			wantRange(t, s, put(t, s, name, data), data, 0, len(data))
		}
		var got []string
		for _, object := range list(t, s, "logs") {
			got = append(got, object.Name)
			wantRange(t, s, object, data, 4321, len(data))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("listed %q, want %q", got, want)
		}
	})
}

func TestListingOfSeveralPagesWithFolderMarkers(t *testing.T) {
	s := impatient(t, memblob.OpenBucket(nil))
	check(t, s.bucket.WriteAll(t.Context(), "folder/", nil, nil))
	for i := range sdk.PageSize + 1 {
		put(t, s, fmt.Sprint("folder/", i), nil)
	}
	if got := len(list(t, s, "")); got != sdk.PageSize+1 {
		t.Errorf("listed %d objects, want %d", got, sdk.PageSize+1)
	}
}

func TestFoldersAndDeletedObjectsDoNotExist(t *testing.T) {
	eachStore(t, func(t *testing.T, s *fixture) {
		put(t, s, "folder/kept", []byte("kept"))
		object := put(t, s, "folder/gone", []byte("gone"))
		check(t, s.bucket.Delete(t.Context(), object.Name))
		for _, name := range []string{"", "folder", "folder/", object.Name} {
			if _, err := s.Stat(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("Stat(%q): %v", name, err)
			}
		}
		// Servers differ on whether an absent object fails If-Match.
		err := s.ReadRange(t.Context(), object, make([]byte, 1), 0)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, pqgpu.ErrChanged) {
			t.Errorf("ReadRange: %v", err)
		}
	})
}

func TestOverwrittenObject(t *testing.T) {
	for name, size := range map[string]int{"same size": 1000, "longer": 2000, "shorter than the offset": 10} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, s *fixture) {
				objects := append([]pqgpu.Object{put(t, s, "a", randomBytes(1, 1000))}, list(t, s, "")...)
				time.Sleep(20 * time.Millisecond) // a file system's clock has coarse ticks
				put(t, s, "a", randomBytes(2, size))
				for _, object := range objects {
					if err := s.ReadRange(t.Context(), object, make([]byte, 100), 500); !errors.Is(err, pqgpu.ErrChanged) {
						t.Errorf("version %s: %v", object.Version, err)
					}
				}
			})
		})
	}
}

// The server here also gives both versions the same time and size.
func TestServerThatIgnoresIfMatch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"new"`)
		_, _ = w.Write([]byte("data"))
	}))
	defer server.Close()
	bucket, err := s3blob.OpenBucket(t.Context(), s3Client(server.URL, "key", "secret"), bucketName, nil)
	check(t, err)
	s := impatient(t, bucket)

	wantRange(t, s, pqgpu.Object{Name: "a", Size: 4, Version: `"new"`}, []byte("data"), 0, 4)
	err = s.ReadRange(t.Context(), pqgpu.Object{Name: "a", Size: 4, Version: `"old"`}, make([]byte, 4), 0)
	if !errors.Is(err, pqgpu.ErrChanged) {
		t.Error(err)
	}
}

func TestCancelledBeforeTheCall(t *testing.T) {
	eachStore(t, func(t *testing.T, s *fixture) {
		object := put(t, s, "a", []byte("data"))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := s.ReadRange(ctx, object, make([]byte, 4), 0); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
}
