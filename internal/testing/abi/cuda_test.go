//go:build linux

package abi

import (
	"debug/dwarf"
	"debug/elf"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// cudaSide is what a folder's CUDA files declare in the namespace named after it. It is read from
// the host compiler's debug information, so no C++ is parsed here.
type cudaSide struct {
	structs   map[string]*dwarf.StructType
	constants map[string]int64
	codes     map[string]int64             // the enumerators of kernel::Code
	jobs      map[string]*dwarf.StructType // by kernel; nil if its first parameter is no job
}

// compile returns an object file that holds all of a folder's CUDA files.
func compile(t *testing.T, dir string) *elf.File {
	t.Helper()
	object := filepath.Join(t.TempDir(), "kernels.o")
	args := []string{
		"-std=c++17", "-g", "-w", "-fwhole-program", "-fno-eliminate-unused-debug-types",
		"-fno-eliminate-unused-debug-symbols", "-I" + internal, "-I" + internal + "/testing/emulator/include",
		"-include", "cuda_builtins.h", "-c", "-o", object, "-x", "c++", "/dev/null",
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.cu*"))
	must(t, err)
	for _, file := range files {
		args = append(args, "-include", file)
	}
	if output, err := exec.CommandContext(t.Context(), "g++", args...).CombinedOutput(); err != nil {
		t.Fatalf("g++: %v\n%s", err, output)
	}
	file, err := elf.Open(object)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return file
}

type debugInfo struct {
	*testing.T
	*dwarf.Data
}

func readCUDA(t *testing.T, dir string) cudaSide {
	t.Helper()
	side := cudaSide{
		structs: map[string]*dwarf.StructType{}, jobs: map[string]*dwarf.StructType{},
		constants: map[string]int64{}, codes: map[string]int64{},
	}
	object := compile(t, dir)
	symbols, err := object.Symbols()
	must(t, err)
	for _, symbol := range symbols {
		// With -fwhole-program, kernels are the only global functions.
		if symbol.Info == elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC) {
			side.jobs[symbol.Name] = nil
		}
	}
	data, err := object.DWARF()
	must(t, err)
	unit, err := data.Reader().Next()
	must(t, err)
	info := debugInfo{t, data}
	for _, entry := range info.children(unit) {
		ours := entry.Tag == dwarf.TagNamespace && nameOf(entry) == filepath.Base(dir)
		if ours || entry.Tag == dwarf.TagSubprogram {
			side.add(info, entry)
		}
	}
	return side
}

func (s cudaSide) add(info debugInfo, entry *dwarf.Entry) {
	name := nameOf(entry)
	switch entry.Tag {
	case dwarf.TagNamespace:
		for _, child := range info.children(entry) {
			if child.Tag != dwarf.TagNamespace || nameOf(child) == "" {
				s.add(info, child)
			}
		}
	case dwarf.TagStructType:
		s.structs[name], _ = info.typeAt(entry.Offset).(*dwarf.StructType)
	case dwarf.TagEnumerationType:
		for _, child := range info.children(entry) {
			s.add(info, child)
			if name == "Code" {
				s.codes[nameOf(child)] = s.constants[nameOf(child)]
			}
		}
	case dwarf.TagVariable, dwarf.TagEnumerator:
		if value, ok := entry.Val(dwarf.AttrConstValue).(int64); ok && strings.HasPrefix(name, "k") {
			s.constants[name] = value
		}
	case dwarf.TagSubprogram:
		if _, isKernel := s.jobs[name]; isKernel && entry.Val(dwarf.AttrLinkageName) == nil {
			s.jobs[name] = info.jobOf(entry)
		}
	default:
	}
}

// jobOf returns the struct that a kernel's first parameter points to, or nil.
func (d debugInfo) jobOf(kernel *dwarf.Entry) *dwarf.StructType {
	children := d.children(kernel)
	i := slices.IndexFunc(children, func(e *dwarf.Entry) bool { return e.Tag == dwarf.TagFormalParameter })
	if i < 0 {
		return nil
	}
	typ := d.typeAt(children[i].Val(dwarf.AttrType).(dwarf.Offset))
	for {
		switch t := typ.(type) {
		case *dwarf.PtrType:
			typ = t.Type
		case *dwarf.QualType:
			typ = t.Type
		case *dwarf.TypedefType:
			typ = t.Type
		case *dwarf.StructType:
			return t
		default:
			return nil
		}
	}
}

func (d debugInfo) typeAt(offset dwarf.Offset) dwarf.Type {
	typ, err := d.Type(offset)
	must(d.T, err)
	return typ
}

func (d debugInfo) children(parent *dwarf.Entry) []*dwarf.Entry {
	if !parent.Children {
		return nil
	}
	reader := d.Reader()
	reader.Seek(parent.Offset)
	_, err := reader.Next()
	must(d.T, err)
	var children []*dwarf.Entry
	for {
		child, err := reader.Next()
		must(d.T, err)
		if child == nil || child.Tag == 0 {
			return children
		}
		children = append(children, child)
		reader.SkipChildren()
	}
}

func nameOf(entry *dwarf.Entry) string {
	name, _ := entry.Val(dwarf.AttrName).(string)
	return name
}
