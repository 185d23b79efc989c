package listing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

func filesOf(names string) fstest.MapFS {
	files := fstest.MapFS{}
	for name := range strings.FieldsSeq(names) {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	return files
}

func TestAPathIsAFileAFolderOrAGlob(t *testing.T) {
	files := filesOf("t/b t/a t/.a.crc t/_SUCCESS t/_tmp/c t/_k=1/d t/x/y/e.parquet t[1]/f u")
	files["t/marker"] = &fstest.MapFile{}
	for paths, want := range map[string]string{
		"u t/b":          "u t/b",
		"t":              "t/_k=1/d t/a t/b t/x/y/e.parquet",
		"t/_tmp/":        "t/_tmp/c",
		"t/[!a]":         "t/b t/x/y/e.parquet",
		"**/*.parquet":   "t/x/y/e.parquet",
		"t[1]":           "t[1]/f",
		"t/_SUCCESS t/a": "t/_SUCCESS t/a",
	} {
		found, err := find(t.Context(), store.Files{FS: files}, strings.Fields(paths))
		var names []string
		for _, f := range found {
			names = append(names, f.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", paths, got, err, want)
		}
	}
	if _, err := find(t.Context(), store.Files{FS: files}, []string{"u", "t/*.csv"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a glob that matches nothing gives %v", err)
	}
}

func TestPartitionsAreTypedByAllTheirFolders(t *testing.T) {
	files := filesOf("up=1/t/n=1/s=1/z=" + hiveNull + "/a up=1/t/n=" + hiveNull + "/s=a%2Fb/b up=1/t/n=-3/s=100%/c")
	found, err := find(t.Context(), store.Files{FS: files}, []string{"up=1/t"})
	if err != nil {
		t.Fatal(err)
	}
	fields, values, err := partitions(found)
	var got []string
	for _, f := range fields {
		got = append(got, fmt.Sprint(f.Name, ":", f.Type))
		for _, v := range values {
			if text := v[f.Name]; text != nil {
				got = append(got, *text)
			}
		}
	}
	if want := "n:int64 -3 1 s:utf8 100% 1 a/b z:null"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v, %v, want %s", got, err, want)
	}
	if _, _, err := partitions([]File{{folders: []string{"k=1", "k=2"}}}); err == nil {
		t.Error("a key may come twice")
	}
}

// guarded refuses to open some names.
type guarded struct {
	fs.FS
	refuses func(name string) bool
}

func (g guarded) Open(name string) (fs.File, error) {
	if g.refuses(name) {
		return nil, fs.ErrPermission
	}
	return g.FS.Open(name)
}

func TestFilesStillBeingWrittenAreNotTouched(t *testing.T) {
	files := guarded{filesOf("t/a.part t/b.parquet._COPYING_ t/c._COPYING_ t/d.parquet.tmp t/_temporary/0/e.parquet"), func(name string) bool {
		return name != "t" && name != "t/a.part" && strings.HasPrefix(name, "t/") && !strings.ContainsAny(name, "*") && !isMarker(name)
	}}
	for _, path := range []string{"t", "t/*", "t/**", "**/*.p*"} {
		if found, err := find(t.Context(), store.Files{FS: files}, []string{path}); err != nil || len(found) != 1 {
			t.Errorf("%s: got %v, %v", path, found, err)
		}
	}
}

// limited is a store whose role may list, but gets no answer on a key that is missing.
type limited struct{ store.Files }

func (limited) Stat(context.Context, string) (store.Object, error) {
	return store.Object{}, fs.ErrPermission
}

func TestAFolderIsListedThoughItsStatIsRefused(t *testing.T) {
	s := limited{store.Files{FS: filesOf("t/a")}}
	if found, err := find(t.Context(), s, []string{"t"}); err != nil || len(found) != 1 {
		t.Errorf("got %v, %v", found, err)
	}
	if _, err := find(t.Context(), s, []string{"u"}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func isMarker(name string) bool {
	return slices.ContainsFunc(protocols, func(p *protocol) bool { return strings.HasSuffix(name+"/", p.marker) })
}

func find(ctx context.Context, s store.Store, paths []string) ([]File, error) {
	found, err := List(ctx, s, paths, deltalog.Reader{Store: s, Version: deltalog.Latest})
	if err != nil {
		return nil, err
	}
	return found.Files, nil
}
