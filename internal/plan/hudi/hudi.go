// Package hudi tells whether the files in a Hudi table's folder are its rows, mostly from names
// alone. See "Storage Layout" and "Timeline" in Hudi's technical specification.
package hudi

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const (
	fileID     = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-\d+)?`
	writeToken = `\d+-\d+-\d+`
)

// Each of these captures a file's id, and the instant at which its write was requested.
var (
	baseName = regexp.MustCompile(`^(` + fileID + `)_` + writeToken + `_(\d{14,})\.parquet$`)
	// A log whose name goes on, with .cdc, only records what a base file has already.
	inlineLogName = regexp.MustCompile(`^\.(` + fileID + `)_(\d{14,})\.log\.\d+(?:_` + writeToken + `)?$`)
	nativeLogName = regexp.MustCompile(`^(` + fileID + `)_` + writeToken + `_(\d{14,})_\d+\.\w+\.\w+$`)
)

// group is a file group: the versions of some rows, as base files and logs of changes to them.
type group struct{ folder, id string }

// parse returns the group and the instant in a name of some kind. The instant is "" for any other name.
func parse(kind *regexp.Regexp, name string) (_ group, instant string) {
	folder, name := path.Split(name)
	if parts := kind.FindStringSubmatch(name); parts != nil {
		return group{folder, parts[1]}, parts[2]
	}
	return group{}, ""
}

// Keep returns the files without those of a Hudi table's writes that have not completed. It
// refuses a table that has replaced any of the files, or has changes to them in log files. It
// looks only at files that were found through a folder.
func Keep(ctx context.Context, s store.Store, found []store.Found) ([]store.Found, error) {
	tables, err := tablesOf(ctx, s, found)
	if err != nil {
		return nil, err
	}
	unfinished := map[string]bool{}
	for _, t := range tables {
		if err := t.check(ctx, s, unfinished); err != nil {
			return nil, store.TableError("a Hudi table", t.folder, err)
		}
	}
	return slices.DeleteFunc(found, func(f store.Found) bool { return f.InFolder() && unfinished[f.Name] }), nil
}

// check adds the names of the files whose writes have not completed to a set.
func (t *table) check(ctx context.Context, s store.Store, unfinished map[string]bool) error {
	line, err := readTimeline(ctx, s, t.folder)
	if err != nil {
		return fmt.Errorf("its timeline cannot be read: %w", err)
	}
	bases := map[group]string{}
	for _, name := range t.files {
		g, instant := parse(baseName, name)
		switch other := bases[g]; {
		case instant == "":
			if _, instant = parse(nativeLogName, name); !line.pending[instant] {
				return fmt.Errorf("it has changes in the log file %s", name)
			}
			fallthrough
		case line.pending[instant]:
			unfinished[name] = true
		case other != "" && other != name:
			return fmt.Errorf("%s and %s are versions of the same rows", other, name)
		case instant < line.replaced[g.id]:
			return fmt.Errorf("it has replaced the file %s", name)
		default:
			bases[g] = name
		}
	}
	if len(bases) == 0 {
		return fmt.Errorf("the write of %s has not completed", t.files[0])
	}
	logs, err := t.inlineLogs(ctx, s)
	for _, log := range logs {
		// An older log was compacted into the base file. Up to table version 6, a log has
		// its base file's instant, and not its own.
		g, instant := parse(inlineLogName, log.Name)
		if _, base := parse(baseName, bases[g]); instant >= base && instant >= line.replaced[g.id] {
			return fmt.Errorf("it has changes in the log file %s", log.Name)
		}
	}
	return err
}

// inlineLogs lists the table's folders again, since these logs are hidden files.
func (t *table) inlineLogs(ctx context.Context, s store.Store) ([]store.Object, error) {
	folders := slices.Sorted(maps.Keys(t.listed))
	logs := make([][]store.Object, len(folders))
	err := parallel.Waiting(ctx, len(folders), store.Requests, func(ctx context.Context, i int) (err error) {
		logs[i], err = store.Metadata(ctx, s, folders[i], func(name string, isFolder bool) bool {
			_, instant := parse(inlineLogName, name)
			return (isFolder || instant != "") && !strings.HasPrefix(name+"/", t.folder+metaFolder)
		})
		return err
	})
	return slices.Concat(logs...), err
}
