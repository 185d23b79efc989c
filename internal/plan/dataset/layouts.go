package dataset

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// layouts is the first file of each schema. Most datasets have only one, so work on schemas
// does not grow with the files.
type layouts struct {
	files []*file
	empty []*file // of no rows, whose types count only for the fields that no other has
	each  func(files []*file, visit func(*file, *footer.File) error) error
}

func (r reading) layouts(ctx context.Context, files []*file) (layouts, error) {
	if err := r.summarize(ctx, files); err != nil {
		return layouts{}, err
	}
	l := layouts{each: func(files []*file, visit func(*file, *footer.File) error) error { return r.each(ctx, files, visit) }}
	seen := map[schema.Identity]bool{}
	for _, list := range []*[]*file{&l.files, &l.empty} {
		var last schema.Identity
		for _, f := range files {
			if s := f.summary.Load(); s.identity != last && s.empty == (list == &l.empty) {
				if last = s.identity; !seen[last] {
					*list, seen[last] = append(*list, f), true
				}
			}
		}
	}
	if l.files == nil && l.empty != nil {
		l.files, l.empty = l.empty[:1], l.empty[1:]
	}
	return l, nil
}

type mergeFunc func(first, second []arrow.Field) ([]arrow.Field, *schema.ConflictError)

// merge merges the fields of each file.
func (l layouts) merge(both mergeFunc, fieldsOf func(*metadata.FileMetaData) ([]arrow.Field, error)) (merged []arrow.Field, err error) {
	done := 0
	err = l.each(l.files, func(f *file, read *footer.File) error {
		own, err := fieldsOf(read.Meta)
		if err != nil {
			return f.blame(err)
		}
		var conflict *schema.ConflictError
		if done++; done == 1 {
			merged = own
		} else if merged, conflict = both(merged, own); conflict != nil {
			return cmp.Or(l.each(l.files[:done-1], func(earlier *file, read *footer.File) error {
				theirs, _ := fieldsOf(read.Meta) // It has succeeded before.
				if _, c := both(theirs, own); c != nil {
					return fmt.Errorf("column %q is %s in %s, and %s in %s", c.Path, c.First, earlier.Name, c.Second, f.Name)
				}
				return nil
			}), f.blame(conflict))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = l.each(l.empty, func(f *file, read *footer.File) error {
		own, err := fieldsOf(read.Meta)
		if merged = schema.Extend(merged, own); err != nil {
			return f.blame(err)
		}
		return nil
	})
	return merged, err
}

// checkCase refuses a field that some files spell in another case, which would be null in
// their rows. If one file has both spellings, they are two fields.
func (l layouts) checkCase(fields []arrow.Field) error {
	if len(l.files) == 1 {
		return nil
	}
	distinct := map[schema.Respelling]bool{}
	return l.each(l.files, func(f *file, read *footer.File) error {
		for _, r := range schema.Respellings(read.Meta, fields) {
			if distinct[r] {
				continue
			}
			var first *file
			err := l.each(l.files, func(other *file, read *footer.File) error {
				has := schema.Locate(read.Meta, []string{r.Wanted, r.Has})
				if _, ok := has[r.Wanted]; ok {
					first, distinct[r] = cmp.Or(first, other), distinct[r] || len(has) == 2
				}
				return nil
			})
			if err != nil {
				return err
			}
			if first != nil && !distinct[r] {
				return fmt.Errorf("column %q in %s and %q in %s differ only in case", r.Wanted, first.Name, r.Has, f.Name)
			}
		}
		return nil
	})
}
