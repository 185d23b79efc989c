//go:build linux

package abi

import (
	"debug/dwarf"
	"fmt"
	"go/constant"
	"go/types"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const internal = "../.."

var goSizes = types.SizesFor("gc", "amd64") // and arm64

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needCompiler(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("g++"); err != nil {
		t.Skip(err)
	}
}

func TestGoAndCUDAAgree(t *testing.T) {
	needCompiler(t)
	dirs, err := filepath.Glob(internal + "/stages/*")
	must(t, err)
	pages := readGo(t, internal+"/../pages")
	for _, dir := range append(dirs, internal+"/device/kernel", internal+"/device/transfer") {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			if files, _ := filepath.Glob(dir + "/*.cu*"); files == nil {
				t.Skip("no CUDA files")
			}
			t.Parallel()
			c := compare(readCUDA(t, dir), readGo(t, dir), pages)
			for _, difference := range c.differences {
				t.Error(difference)
			}
			if len(c.compared) == 0 {
				t.Error("nothing to compare; is the namespace named after the folder?")
			}
			t.Log("compared", c.compared)
		})
	}
}

func TestEveryKindOfDriftIsFound(t *testing.T) {
	needCompiler(t)
	const dir = "testdata/drifted"
	got := compare(readCUDA(t, dir), readGo(t, dir), readGo(t, internal+"/../pages")).differences
	want := []string{
		"Longer: 8 bytes in CUDA, 4 in Go",
		"Longer.extra: only in CUDA",
		"Narrower.level: 2 bytes at 4 in CUDA, 4 at 4 in Go",
		"Renamed.Rows: only in Go",
		"Renamed.values: only in CUDA",
		"Swapped.first: 4 bytes at 0 in CUDA, 4 at 4 in Go",
		"Swapped.second: 4 bytes at 4 in CUDA, 4 at 0 in Go",
		"kBadDelta: 1 in CUDA, 36 in Go",
		"kInvented: not a code of package pages",
		"kSecond: 1 in CUDA, 2 in Go",
		"kTileSize: 1024 in CUDA, 512 in Go",
		"lonely: its job has no counterpart in Go",
	}
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

type comparison struct {
	compared    []string
	differences []string
}

func (c *comparison) differ(format string, args ...any) {
	c.differences = append(c.differences, fmt.Sprintf(format, args...))
}

func compare(cuda cudaSide, scope, pages *types.Scope) comparison {
	var c comparison
	for name, s := range cuda.structs {
		c.compareStruct(s, scope.Lookup(name))
	}
	for kernel, job := range cuda.jobs {
		if job == nil || !c.compareStruct(job, scope.Lookup(job.StructName)) &&
			!c.compareStruct(job, scope.Lookup(unexported(job.StructName))) {
			c.differ("%s: its job has no counterpart in Go", kernel)
		}
	}
	for name, value := range cuda.constants {
		c.compareConstant(name, value, scope)
	}
	for name, value := range cuda.codes {
		if !c.compareConstant(name, value, pages) {
			c.differ("%s: not a code of package pages", name)
		}
	}
	slices.Sort(c.compared)
	slices.Sort(c.differences)
	return comparison{slices.Compact(c.compared), slices.Compact(c.differences)}
}

func unexported(name string) string { return strings.ToLower(name[:1]) + name[1:] }

// compareConstant reports whether the constant has a counterpart.
func (c *comparison) compareConstant(name string, value int64, scope *types.Scope) (found bool) {
	for _, goName := range scope.Names() {
		counterpart, ok := scope.Lookup(goName).(*types.Const)
		if !ok || !strings.EqualFold("k"+goName, name) {
			continue
		}
		found = true
		c.compared = append(c.compared, name)
		// Debug information does not tell a large unsigned value from a negative one.
		got := constant.ToInt(counterpart.Val()).ExactString()
		if got != fmt.Sprint(value) && got != fmt.Sprint(uint64(value)) {
			c.differ("%s: %d in CUDA, %s in Go", name, value, got)
		}
	}
	return found
}

// compareStruct reports whether the object, which may be nil, is a struct and so a counterpart.
func (c *comparison) compareStruct(s *dwarf.StructType, object types.Object) bool {
	if _, isType := object.(*types.TypeName); !isType {
		return false
	}
	counterpart, ok := object.Type().Underlying().(*types.Struct)
	if !ok {
		return false
	}
	c.compared = append(c.compared, s.StructName)
	if size := goSizes.Sizeof(counterpart); size != s.ByteSize {
		c.differ("%s: %d bytes in CUDA, %d in Go", s.StructName, s.ByteSize, size)
	}
	c.compareFields(s, slices.Collect(counterpart.Fields()))
	return true
}

func (c *comparison) compareFields(s *dwarf.StructType, goFields []*types.Var) {
	unmatched := slices.Clone(s.Field)
	for i, offset := range goSizes.Offsetsof(goFields) {
		name, size := goFields[i].Name(), goSizes.Sizeof(goFields[i].Type())
		at := slices.IndexFunc(unmatched, func(f *dwarf.StructField) bool {
			if name == "_" {
				return f.ByteOffset == offset && f.Type.Size() == size
			}
			return strings.EqualFold(strings.ReplaceAll(f.Name, "_", ""), name)
		})
		if at < 0 {
			if name != "_" {
				c.differ("%s.%s: only in Go", s.StructName, name)
			}
			continue
		}
		if f := unmatched[at]; f.ByteOffset != offset || f.Type.Size() != size {
			c.differ("%s.%s: %d bytes at %d in CUDA, %d at %d in Go",
				s.StructName, f.Name, f.Type.Size(), f.ByteOffset, size, offset)
		}
		unmatched = slices.Delete(unmatched, at, at+1)
	}
	for _, f := range unmatched {
		c.differ("%s.%s: only in CUDA", s.StructName, f.Name)
	}
}
