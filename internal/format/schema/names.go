package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// UnknownError reports a name that stands for no field.
type UnknownError struct {
	Name string
	In   string // such as "file" or "dataset"
	// Variant is the VARIANT that the name leads into, or "".
	Variant string
}

func (e *UnknownError) Error() string {
	if e.Variant != "" {
		return fmt.Sprintf("%q is a path into the VARIANT %q, and reads as a column only with a type (see pqgpu.WithVariantPath)", e.Name, e.Variant)
	}
	return fmt.Sprintf("the %s has no column %q", e.In, e.Name)
}

// variantAround returns the part of a dotted path that names a VARIANT, or "".
func variantAround(path string, isVariant func(path string) bool) string {
	for end, c := range path {
		if c == '.' && isVariant(path[:end]) {
			return path[:end]
		}
	}
	return ""
}

// variantAround returns "" for the whole name of a top-level field.
func (l *layout) variantAround(topLevel map[string][]*field, name string) string {
	if topLevel[name] != nil {
		return ""
	}
	return variantAround(name, func(path string) bool {
		return slices.ContainsFunc(l.resolve(topLevel, path), func(f *field) bool { return f.variant })
	})
}

// outsideVariants returns some names, each cut short where it leads into a VARIANT.
func (l *layout) outsideVariants(names []string) (cut []string) {
	if len(names) == 0 {
		return nil
	}
	topLevel := l.byName()
	for _, name := range names {
		cut = append(cut, cmp.Or(l.variantAround(topLevel, name), name))
	}
	return cut
}

// selectNames returns the leaf columns of the named fields, in the order named.
func (l *layout) selectNames(names []string) ([]int, error) {
	columns := make([]int, 0, len(l.top))
	if names == nil {
		for column := range l.top {
			columns = append(columns, column)
		}
		return columns, nil
	}
	namedBy := make(map[int]string)
	err := l.eachColumn(names, func(name string, column int) error {
		if earlier, ok := namedBy[column]; ok {
			if earlier == name {
				return fmt.Errorf("column %q is selected twice", name)
			}
			return fmt.Errorf("column %q overlaps %q, which is also selected", name, earlier)
		}
		namedBy[column] = name
		columns = append(columns, column)
		return nil
	})
	return columns, err
}

// mark reports for each leaf column whether one of the named fields holds it.
func (l *layout) mark(names []string) ([]bool, error) {
	marked := make([]bool, len(l.top))
	err := l.eachColumn(names, func(_ string, column int) error {
		marked[column] = true
		return nil
	})
	return marked, err
}

// eachColumn visits the leaf columns of the named fields. A name that several
// fields share stands for all of them.
func (l *layout) eachColumn(names []string, visit func(name string, column int) error) error {
	if len(names) == 0 {
		return nil
	}
	topLevel := l.byName()
	for _, name := range names {
		fields := l.resolve(topLevel, name)
		if fields == nil {
			return &UnknownError{Name: name, In: "file", Variant: l.variantAround(topLevel, name)}
		}
		for _, f := range fields {
			for column := f.first; column < f.end; column++ {
				if err := visit(name, column); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (l *layout) byName() map[string][]*field {
	topLevel := make(map[string][]*field, len(l.fields))
	for _, f := range l.fields {
		topLevel[f.name] = append(topLevel[f.name], f)
	}
	return topLevel
}

// resolve returns the fields that a name stands for, or nil.
func (l *layout) resolve(topLevel map[string][]*field, name string) []*field {
	fields := topLevel[name]
	if fields == nil {
		fields = find(l.fields, name, func(f *field) string { return f.filePath })
	}
	if fields == nil {
		fields = find(l.fields, name, func(f *field) string { return f.shortPath })
	}
	return fields
}

// find follows a dotted path down from fields. It matches prefixes instead of
// splitting the path, because names may contain dots.
func find(fields []*field, path string, step func(*field) string) []*field {
	var exact, below []*field
	for _, f := range fields {
		switch rest, ok := strings.CutPrefix(path, step(f)); {
		case step(f) == "":
			below = append(below, find(f.children, path, step)...)
		case ok && rest == "":
			exact = append(exact, f)
		case ok && rest[0] == '.':
			below = append(below, find(f.children, rest[1:], step)...)
		}
	}
	if exact != nil {
		return exact
	}
	return below
}
