package pqgpu_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestPathsAreFilesFoldersAndGlobs(t *testing.T) {
	objects := map[string][]byte{
		"t/a.parquet": ids(0, 1), "t/b": ids(1, 2), "t/no-rows": ids(0, 0), "t/sub/c.parquet": ids(2, 3), "t/sub/deep/[d].parquet": ids(3, 4),
		"t/_SUCCESS": {1}, "t/.a.crc": {1}, "t/_temporary/e.parquet": ids(8, 9), "t/empty": {}, "tt/f.parquet": ids(4, 5),
	}
	inMemory, folder := fstest.MapFS{}, t.TempDir()
	for name, data := range objects {
		inMemory[name] = &fstest.MapFile{Data: data}
	}
	columntest.Must(0, os.CopyFS(folder, inMemory))
	t.Chdir(folder)
	r := rig{T: t, backend: pqgpu.CPU}
	for _, store := range all(pqgpu.LocalStore(), pqgpu.FSStore(inMemory), pqgpu.FSStore(inOrderOnly{inMemory}), pqgpu.Store(&bucket{objects: objects})) {
		for paths, want := range map[string]string{
			"t": "[0,1,2,3]", "t/": "[0,1,2,3]", ".": "[0,1,2,3,4]", "t*": "[0,1,2,3,4]", "t/*.parquet": "[0]", "t/**/*.parquet": "[0,2,3]",
			"t/[!an]": "[1]", "*/s?b": "[2,3]", "tt t/b t/b": "[4,1,1]", "t/sub/deep/[d].parquet": "[3]", "t/_temporary": "[8]", "t/no-rows": "[]",
		} {
			r.gives(r.dataset(store, strings.Fields(paths)...), want)
		}
		for _, path := range all("none", "t/*.csv", "t/a") {
			if _, err := pqgpu.OpenDataset(t.Context(), store, all(path)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%T: %s gives %v", store, path, err)
			}
		}
		_, err := pqgpu.OpenDataset(t.Context(), store, all(""))
		mentions(t, err, "a path is empty")
		mentions(t, r.try(r.dataset(store, "t/empty")).err, "t/empty", "the file is empty")
	}
}

// inOrderOnly has files that can neither seek nor read at an offset.
type inOrderOnly struct{ fstest.MapFS }

func (f inOrderOnly) Open(name string) (fs.File, error) {
	file, err := f.MapFS.Open(name)
	return struct{ fs.File }{file}, err
}

func TestFilesOfNoBytesAreMarkersOrErrors(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	b := &bucket{objects: map[string][]byte{
		"t": {}, "t/a.parquet": {}, "t/a.parquet-2": ids(0, 1), "t/a.parquet/0": ids(1, 2), "u/0.parquet": ids(0, 1), "u/1.parquet": {},
	}}
	r.gives(r.dataset(b, "t"), "[0,1]")
	mentions(t, r.try(r.dataset(b, "u")).err, "u/1.parquet", "the file is empty")
}

// refusing cannot open one name.
type refusing struct {
	files fs.FS
	name  string
}

func (f refusing) Open(name string) (fs.File, error) {
	if name == f.name {
		return nil, fs.ErrPermission
	}
	return f.files.Open(name)
}

func TestANameThatCannotBeReadIsNotTakenForAGlob(t *testing.T) {
	files := fstest.MapFS{"run[1]/0": {Data: ids(0, 1)}, "run1/0": {Data: ids(1, 2)}, "r*/0": {Data: ids(2, 3)}}
	for _, name := range all("run[1]", "run[1]/", "r*") {
		store := pqgpu.FSStore(refusing{files, strings.TrimSuffix(name, "/")})
		if _, err := pqgpu.OpenDataset(t.Context(), store, all(name)); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestALinkToNothingIsAnErrorOnlyForADataFile(t *testing.T) {
	t.Chdir(t.TempDir())
	columntest.Must(0, errors.Join(os.WriteFile("0.parquet", ids(0, 1), 0o600), os.Symlink("gone", "latest")))
	r := rig{T: t, backend: pqgpu.CPU}
	r.gives(r.dataset(pqgpu.LocalStore(), "**/*.parquet"), "[0]")
	_, err := pqgpu.OpenDataset(t.Context(), pqgpu.LocalStore(), all("."))
	mentions(t, err, "latest")
}
