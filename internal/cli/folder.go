package cli

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// folderReport is what "pqgpu inspect" says of many files.
type folderReport struct {
	Folder    string    `json:"folder"`
	Files     int       `json:"file_count"`
	Bytes     int64     `json:"bytes"`
	Rows      int64     `json:"rows"`
	Deleted   int64     `json:"deleted_rows"` // that the files have besides
	RowGroups int       `json:"row_group_count"`
	Writers   []string  `json:"writers"`
	Schema    []field   `json:"schema"` // the most common
	Differing []oddFile `json:"other_schemas"`
	Unread    []oddFile `json:"not_read"`
}

type oddFile struct {
	File    string   `json:"file"`
	Reasons []string `json:"reasons"`
}

// layout is the files that have one schema.
type layout struct {
	fields []field
	files  int
}

func (in inspection) folder(ctx context.Context, folder input) error {
	dataset, err := in.dataset(ctx, folder.Store, folder.Name)
	if err != nil {
		return err
	}
	r, err := summarize(ctx, folder, dataset)
	if err != nil {
		return err
	}
	if len(r.Unread) == 0 { // Otherwise the report says why there is no count.
		live, err := countRows(ctx, dataset)
		if r.Rows, r.Deleted = live, r.Rows-live; err != nil {
			return err
		}
	}
	if in.json {
		err = in.printJSON(r)
	} else {
		in.printf("%s: %s, %s, %s, %s\n", render.Escape(r.Folder), render.Count(r.Files, "file"), render.Size(r.Bytes),
			render.Count(r.Rows, "row"), render.Count(r.RowGroups, "row group"))
		if r.Deleted > 0 {
			in.printf("The files have %s more, which the table has deleted\n", render.Count(r.Deleted, "row"))
		}
		for _, writer := range r.Writers[:min(len(r.Writers), shownRowGroups)] {
			in.printf("Written by %s\n", render.Clip(writer, 2*nameWidth))
		}
		in.table("Schema of "+render.Count(r.Files-len(r.Differing)-len(r.Unread), "file"), fieldHeader, fieldRows(nil, r.Schema, "", nameWidth), shownColumns)
		in.oddFiles("Files with another schema", r.Differing)
		in.oddFiles("Files that cannot be read", r.Unread)
	}
	if err == nil && len(r.Unread) > 0 {
		return errReported
	}
	return err
}

func (in inspection) oddFiles(title string, files []oddFile) {
	var rows [][]string
	for _, f := range files {
		reasons := strings.Join(f.Reasons, "; ")
		if !in.all {
			reasons = render.Clip(reasons, 3*nameWidth)
		}
		rows = append(rows, []string{f.File, reasons})
	}
	in.table(title, []string{"file", "why"}, rows, shownColumns)
}

func countRows(ctx context.Context, dataset *pqgpu.Dataset) (rows int64, _ error) {
	for record, err := range pqgpu.Records(ctx, dataset, pqgpu.WithColumns(), pqgpu.WithBackend(pqgpu.CPU)) {
		if err != nil {
			return 0, err
		}
		rows += record.NumRows()
	}
	return rows, nil
}

func summarize(ctx context.Context, folder input, dataset *pqgpu.Dataset) (*folderReport, error) {
	files, size := filesOf(dataset, folder.Store)
	r := &folderReport{Folder: folder.Label, Files: len(files), Bytes: size, Writers: []string{}, Differing: []oddFile{}, Unread: []oddFile{}}
	layouts, of, failures := map[string]*layout{}, make([]*layout, len(files)), make([]error, len(files))
	var mu sync.Mutex
	const atOnce = 16
	err := parallel.Waiting(ctx, len(files), atOnce, func(ctx context.Context, i int) error {
		f, err := files[i].open(ctx)
		if failures[i] = err; err != nil {
			return nil // It is part of the report.
		}
		defer f.close()
		fields, writer := describe(f.Schema().Fields()), f.Metadata().GetCreatedBy()
		key, err := render.JSON(fields)
		mu.Lock()
		defer mu.Unlock()
		if layouts[key] == nil {
			layouts[key] = &layout{fields: fields}
		}
		if at, known := slices.BinarySearch(r.Writers, writer); !known && writer != "" {
			r.Writers = slices.Insert(r.Writers, at, writer)
		}
		of[i], r.Rows, r.RowGroups = layouts[key], r.Rows+f.NumRows(), r.RowGroups+f.NumRowGroups()
		of[i].files++
		return err
	})
	common := &layout{fields: []field{}}
	for _, v := range of {
		if v != nil && v.files > common.files {
			common = v
		}
	}
	for i, v := range of {
		if failures[i] != nil {
			r.Unread = append(r.Unread, oddFile{files[i].Label, []string{explain(withoutPath(failures[i]))}})
		} else if v != nil && v != common {
			r.Differing = append(r.Differing, oddFile{files[i].Label, differences(nil, "", v.fields, common.fields)})
		}
	}
	r.Schema = common.fields
	return r, err
}

// differences appends how some fields differ from the usual ones.
func differences(found []string, prefix string, own, usual []field) []string {
	find := func(fields []field, name string) int {
		return slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
	}
	before, moved := len(found), false
	for _, f := range usual {
		if find(own, f.Name) < 0 {
			found = append(found, "lacks "+prefix+f.Name)
		}
	}
	for i, f := range own {
		j, path := find(usual, f.Name), prefix+f.Name
		switch moved = moved || i != j; {
		case j < 0:
			found = append(found, "adds "+path)
		case f.Type != usual[j].Type:
			found = append(found, fmt.Sprintf("%s is %s, not %s", path, f.Type, usual[j].Type))
		case f.Nullable != usual[j].Nullable:
			found = append(found, fmt.Sprintf("%s is %s", path, f.nulls()))
		case !reflect.DeepEqual(f.ID, usual[j].ID):
			found = append(found, path+" has another field id")
		default:
			found = differences(found, path+".", f.Children, usual[j].Children)
		}
	}
	if moved && len(found) == before {
		found = append(found, "has "+prefix+"* in another order")
	}
	return found
}
