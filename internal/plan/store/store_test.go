package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func filesOf(names string) fstest.MapFS {
	files := fstest.MapFS{}
	for name := range strings.FieldsSeq(names) {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	return files
}

func TestFindTakesAPathAsAFileAFolderOrAGlob(t *testing.T) {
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
		found, err := Find(t.Context(), Files{files}, strings.Fields(paths))
		var names []string
		for _, f := range found {
			names = append(names, f.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", paths, got, err, want)
		}
	}
	if _, err := Find(t.Context(), Files{files}, []string{"u", "t/*.csv"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a glob that matches nothing gives %v", err)
	}
}

func TestPartitionsAreTypedByAllTheirFolders(t *testing.T) {
	files := filesOf("up=1/t/n=1/s=1/z=" + hiveNull + "/a up=1/t/n=" + hiveNull + "/s=a%2Fb/b up=1/t/n=-3/s=100%/c")
	found, err := Find(t.Context(), Files{files}, []string{"up=1/t"})
	if err != nil {
		t.Fatal(err)
	}
	fields, values, err := Partitions(found)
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
	if _, _, err := Partitions([]Found{{Folders: []string{"k=1", "k=2"}}}); err == nil {
		t.Error("a key may come twice")
	}
}

func TestReadRangeNoticesAnotherVersion(t *testing.T) {
	files, data := filesOf("abcdef"), make([]byte, 3)
	files["abcdef"].ModTime = time.Unix(2, 0)
	object, err := Files{files}.Stat(t.Context(), "abcdef")
	if err := errors.Join(err, Files{files}.ReadRange(t.Context(), object, data, 2)); err != nil || string(data) != "cde" {
		t.Fatalf("got %q, %v", data, err)
	}
	files["abcdef"].ModTime = time.Unix(1, 0)
	if err := (Files{files}).ReadRange(t.Context(), object, data, 2); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
	for size, want := range map[int64]error{6: nil, 7: ErrChanged} {
		if err := (Files{files}).ReadRange(t.Context(), Object{Name: "abcdef", Size: size}, data, 2); !errors.Is(err, want) {
			t.Errorf("any version of %d bytes: got %v", size, err)
		}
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
		return name != "t" && name != "t/a.part" && strings.HasPrefix(name, "t/") && !strings.ContainsAny(name, "*") && !strings.Contains(name, "_delta_log")
	}}
	for _, path := range []string{"t", "t/*", "t/**", "**/*.p*"} {
		if found, err := Find(t.Context(), Files{files}, []string{path}); err != nil || len(found) != 1 {
			t.Errorf("%s: got %v, %v", path, found, err)
		}
	}
}

// limited is a store whose role may list, but gets no answer on a key that is missing.
type limited struct{ Files }

func (limited) Stat(context.Context, string) (Object, error) { return Object{}, fs.ErrPermission }

func TestAFolderIsListedThoughItsStatIsRefused(t *testing.T) {
	s := limited{Files{filesOf("t/a")}}
	if found, err := Find(t.Context(), s, []string{"t"}); err != nil || len(found) != 1 {
		t.Errorf("got %v, %v", found, err)
	}
	if _, err := Find(t.Context(), s, []string{"u"}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
