package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// Requests is how many calls a read or a listing makes to a store at once.
const Requests = 48

const wildcards = "*?["

// shellNegation finds the start of [!a], which path.Match knows only as [^a].
var shellNegation = regexp.MustCompile(`(^|[^\\])\[!`)

// Found is a file of a dataset.
type Found struct {
	Object
	// Folders are those of its name that may be partitions.
	Folders []string
	// Source is the outermost folder above it that a path names or matches, or else its own name.
	Source string
	// Log is that of the Delta table that it lies in, if it was found through a folder.
	Log *DeltaLog
}

// InFolder reports whether the file was found through a folder, and not named or matched itself.
func (f Found) InFolder() bool { return f.Source != f.Name }

// Find returns the files that some paths stand for: in the order of the paths, and
// for each in the order of their names. A path is a file, else a folder, else a glob.
func Find(ctx context.Context, s Store, paths []string) ([]Found, error) {
	if len(paths) == 0 {
		return nil, errors.New("a dataset needs at least one path")
	}
	found := make([][]Found, len(paths))
	err := parallel.Waiting(ctx, len(paths), Requests, func(ctx context.Context, i int) (err error) {
		found[i], err = find(ctx, s, paths[i])
		return err
	})
	return slices.Concat(found...), err
}

func find(ctx context.Context, s Store, name string) ([]Found, error) {
	switch name {
	case "": // Most likely an unset variable, and not a wish for every file.
		return nil, errors.New(`a path is empty: for all of a store's files use "."`)
	case ".":
		name = ""
	}
	found, err := literal(ctx, s, name)
	// Some stores refuse a name with * or ?. As a glob it matches itself, so no real error is lost,
	// unless the store has no listing.
	if wild := strings.IndexAny(name, wildcards); wild >= 0 && len(found) == 0 && (err == nil || strings.ContainsAny(name, "*?")) {
		folder, _ := path.Split(name[:wild])
		pattern := shellNegation.ReplaceAllString(strings.TrimSuffix(name[len(folder):], "/"), "$1[^")
		literalErr := err
		if found, err = match(ctx, s, folder, strings.Split(pattern, "/")); errors.Is(err, errors.ErrUnsupported) {
			err = literalErr
		}
	}
	if err == nil && len(found) == 0 {
		err = &fs.PathError{Op: "open", Path: name, Err: fmt.Errorf("%w, and no data file is below it or matches it", fs.ErrNotExist)}
	}
	return found, err
}

// literal returns the file of a name, or the files below it.
func literal(ctx context.Context, s Store, name string) ([]Found, error) {
	if name == "" || strings.HasSuffix(name, "/") {
		return match(ctx, s, name, nil)
	}
	object, err := s.Stat(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if found, unlisted := match(ctx, s, name+"/", nil); !errors.Is(unlisted, errors.ErrUnsupported) {
			return found, unlisted
		}
		return nil, err
	case errors.Is(err, fs.ErrPermission): // S3 says so of a missing key to one who may list only below it.
		if found, _ := match(ctx, s, name+"/", nil); len(found) > 0 {
			return found, nil
		}
		fallthrough
	case err != nil:
		return nil, err
	}
	if object.Size == 0 { // It marks a folder, or else reading it will fail.
		if found, _ := match(ctx, s, name+"/", nil); len(found) > 0 {
			return found, nil
		}
	}
	if strings.Contains(name, "://") { // A URL's query has no folders.
		name, _, _ = strings.Cut(name, "?")
	}
	parent, _ := path.Split(name)
	return []Found{{Object: object, Folders: trailingPartitions(parent), Source: object.Name}}, nil
}

// match returns the files below a folder that a pattern, in segments, matches.
func match(ctx context.Context, s Store, folder string, pattern []string) (found []Found, err error) {
	for _, segment := range pattern {
		if _, err := path.Match(segment, ""); err != nil {
			return nil, &fs.PathError{Op: "open", Path: folder + strings.Join(pattern, "/"), Err: err}
		}
	}
	start := ""
	if len(pattern) > 0 {
		start = pattern[0][:max(strings.IndexAny(pattern[0], wildcards+`\`), 0)]
	}
	wanted := func(name string, isFolder bool) bool {
		rest, ok := strings.CutPrefix(name, folder)
		return ok && matches(pattern, strings.Split(rest, "/"), isFolder)
	}
	// named reports whether the pattern matches a folder, or one above it.
	named := func(inner string) bool {
		rest, ok := strings.CutPrefix(inner, folder)
		return ok && matches(pattern, strings.FieldsFunc(rest, func(r rune) bool { return r == '/' }), false)
	}
	objects, err := s.Walk(ctx, folder, start, func(name string, isFolder bool) bool {
		table, inLog := tableOfLog(name + "/")
		return wanted(name, isFolder) || inLog && (table == folder || wanted(strings.TrimSuffix(table, "/"), true))
	})
	if err != nil {
		return nil, err
	}
	sortByName(objects)
	above, logs := slices.Clip(trailingPartitions(folder)), deltaLogs{}
	logs.add(objects, named)
	lookAbove := len(logs) == 0
	for _, object := range objects {
		if !wanted(object.Name, false) || isMarker(object, objects) {
			continue
		}
		below := strings.Split(object.Name[len(folder):], "/")
		f := Found{Object: object, Folders: append(above, below[:len(below)-1]...), Source: folder}
		for i := 0; i < len(below)-1 && !named(f.Source); i++ {
			f.Source += below[i] + "/"
		}
		if !named(f.Source) {
			f.Source = object.Name
		} else {
			if lookAbove {
				lookAbove, err = false, logs.addAbove(ctx, s, folder, start)
			}
			f.Log = logs.around(object.Name)
		}
		found = append(found, f)
	}
	return found, err
}

func sortByName(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
}

// isMarker reports whether one of some sorted objects has no bytes for a reason: stores
// mark folders so, and Hive its empty buckets. Any other that is named as Parquet is
// left from a failed write, and to pass over it would hide that rows are missing.
func isMarker(object Object, sorted []Object) bool {
	if object.Size != 0 || path.Ext(object.Name) != ".parquet" {
		return object.Size == 0
	}
	folder := object.Name + "/"
	i, _ := slices.BinarySearchFunc(sorted, folder, func(o Object, name string) int { return strings.Compare(o.Name, name) })
	return i < len(sorted) && strings.HasPrefix(sorted[i].Name, folder)
}

// matches reports whether a pattern matches a name or a folder above it. For the name
// of a folder, it reports whether the pattern could match something inside.
func matches(pattern, name []string, isFolder bool) bool {
	switch {
	case len(pattern) == 0:
		return !slices.ContainsFunc(name, isHidden)
	case len(name) == 0:
		return isFolder
	case pattern[0] == "**":
		return matches(pattern[1:], name, isFolder) || !isHidden(name[0]) && matches(pattern, name[1:], isFolder)
	}
	ok, _ := path.Match(pattern[0], name[0]) // The pattern was checked.
	return ok && (!isHidden(name[0]) || isHidden(pattern[0])) && matches(pattern[1:], name[1:], isFolder)
}

// unfinished matches the names that Hadoop, Flume, browsers and copying tools give to a file
// until they have written it.
var unfinished = regexp.MustCompile(`(?i)\._COPYING_$|\.(parquet|parq|pq)\.(tmp|temp|part|partial|filepart|inprogress|crdownload|download)$`)

// isHidden follows Hadoop and Spark, for which "_key=value" is still a partition.
func isHidden(segment string) bool {
	return strings.HasPrefix(segment, ".") || strings.HasPrefix(segment, "_") && !strings.Contains(segment, "=") ||
		path.Ext(segment) != ".parquet" && unfinished.MatchString(segment)
}

// trailingPartitions returns the key=value segments that a folder's name ends with.
// Any further up lie outside the table.
func trailingPartitions(folder string) []string {
	segments := strings.Split(strings.TrimRight(folder, "/"), "/")
	first := len(segments)
	for first > 0 && strings.Index(segments[first-1], "=") > 0 {
		first--
	}
	return segments[first:]
}
