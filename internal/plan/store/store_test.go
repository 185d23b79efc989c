package store

import (
	"errors"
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
