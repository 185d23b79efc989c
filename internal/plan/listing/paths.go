package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const wildcards = "*?["

// shellNegation finds the start of [!a], which path.Match knows only as [^a].
var shellNegation = regexp.MustCompile(`(^|[^\\])\[!`)

// IsFolderOrGlob reports whether a path on disk stands for any number of files.
func IsFolderOrGlob(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return strings.ContainsAny(path, wildcards+"=") // A table's partition need have no folder.
	}
	return info.IsDir()
}

// Glob returns a glob of the files below a folder that are named as Parquet.
func Glob(folder string) string { return strings.TrimPrefix(folder, "./") + "**/*.parquet" }

func (l *lister) path(ctx context.Context, name string) (Listing, error) {
	switch name {
	case "": // Most likely an unset variable, and not a wish for every file.
		return Listing{}, errors.New(`a path is empty: for all of a store's files use "."`)
	case ".":
		name = ""
	}
	found, err := l.literal(ctx, name)
	// Some stores refuse a name with * or ?. As a glob it matches itself, so no real error is lost,
	// unless the store has no listing.
	if wild := strings.IndexAny(name, wildcards); wild >= 0 && found.isEmpty() && (err == nil || strings.ContainsAny(name, "*?")) {
		folder, _ := path.Split(name[:wild])
		pattern := shellNegation.ReplaceAllString(strings.TrimSuffix(name[len(folder):], "/"), "$1[^")
		literalErr := err
		if found, err = l.glob(ctx, selection{folder, strings.Split(pattern, "/")}); errors.Is(err, errors.ErrUnsupported) && !isRefusal(err) {
			err = literalErr
		}
	}
	if err == nil && found.isEmpty() {
		err = &fs.PathError{Op: "open", Path: name, Err: fmt.Errorf("%w, and no data file is below it or matches it", fs.ErrNotExist)}
	}
	return found, err
}

// literal returns the file of a name, or the files below it.
func (l *lister) literal(ctx context.Context, name string) (Listing, error) {
	if name == "" || strings.HasSuffix(name, "/") {
		return l.scan(ctx, selection{folder: name})
	}
	object, err := l.store.Stat(ctx, name)
	// S3 denies a missing key to one who may list only below it. An object of no bytes may mark a folder.
	if missing := errors.Is(err, fs.ErrNotExist); missing || errors.Is(err, fs.ErrPermission) || err == nil && object.Size == 0 {
		found, unlisted := l.scan(ctx, selection{folder: name + "/"})
		if !found.isEmpty() || isRefusal(unlisted) || missing && !errors.Is(unlisted, errors.ErrUnsupported) {
			return found, unlisted
		}
	}
	if err != nil {
		return Listing{}, err
	}
	return Listing{Files: []File{{Object: object, folders: partitionsAbove(name)}}}, nil
}

func (l *lister) glob(ctx context.Context, s selection) (Listing, error) {
	for _, segment := range s.pattern {
		if _, err := path.Match(segment, ""); err != nil {
			return Listing{}, &fs.PathError{Op: "open", Path: s.folder + strings.Join(s.pattern, "/"), Err: err}
		}
	}
	return l.scan(ctx, s)
}

// selection is what lies below a folder and matches a pattern. Without a pattern that is all of it.
type selection struct {
	folder  string // is "" or ends with a slash
	pattern []string
}

// start returns the text with which all that matches starts, below the folder.
func (s selection) start() string {
	if len(s.pattern) == 0 {
		return ""
	}
	return s.pattern[0][:max(strings.IndexAny(s.pattern[0], wildcards+`\`), 0)]
}

// has reports whether a file is selected, or whether a folder may hold one that is.
func (s selection) has(name string, isFolder bool) bool {
	rest, ok := strings.CutPrefix(name, s.folder)
	if isFolder {
		return ok && matches(s.pattern, strings.Split(rest, "/"), partOfFolder)
	}
	return ok && matches(s.pattern, strings.Split(rest, "/"), oneFile)
}

// reaches reports whether a folder, whose name ends with a slash, may hold a selected file.
func (s selection) reaches(folder string) bool {
	return folder == s.folder || s.has(strings.TrimSuffix(folder, "/"), true)
}

// through returns the outermost folder above a name that is selected with all in it, as File.Folder has it.
func (s selection) through(name string) string {
	rest, ok := strings.CutPrefix(name, s.folder)
	if !ok {
		return ""
	}
	below, folder, pattern := strings.Split(rest, "/"), s.folder, s.pattern
	for len(pattern) > 0 && pattern[len(pattern)-1] == "**" { // That is all of the folder before it.
		pattern = pattern[:len(pattern)-1]
	}
	for i, segment := range below {
		if matches(pattern, below[:i], wholeFolder) {
			return cmp.Or(folder, "./")
		}
		folder += segment + "/"
	}
	return ""
}

// foldersOf returns those above a selected name that may be partitions.
func (s selection) foldersOf(name string) []string {
	below := strings.Split(name[len(s.folder):], "/")
	return append(trailingPartitions(s.folder), below[:len(below)-1]...)
}

// extent is what a name stands for.
type extent int

const (
	oneFile extent = iota
	wholeFolder
	partOfFolder
)

// matches reports whether a pattern matches a name or a folder above it. For a part
// of a folder, it reports whether the pattern could match something inside.
func matches(pattern, name []string, of extent) bool {
	if len(name) == 0 {
		return of == partOfFolder || len(pattern) == 0
	}
	isFolder := of != oneFile || len(name) > 1
	hidden := isHidden(name[0], isFolder)
	switch {
	case len(pattern) == 0:
		return !hidden && matches(nil, name[1:], of)
	case pattern[0] == "**":
		return matches(pattern[1:], name, of) || !hidden && matches(pattern, name[1:], of)
	}
	ok, _ := path.Match(pattern[0], name[0]) // The pattern was checked.
	return ok && (!hidden || isHidden(pattern[0], isFolder)) && matches(pattern[1:], name[1:], of)
}

func sortByName(objects []store.Object) {
	slices.SortFunc(objects, func(a, b store.Object) int { return strings.Compare(a.Name, b.Name) })
}
