// Package deltalog reads just enough of a Delta table's log to tell whether the files in its
// folder are its rows. See "Delta Log Entries" and "Checkpoints" in Delta's PROTOCOL.md.
package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Reader reads the logs in one store.
type Reader struct {
	Store store.Store
	// Rows returns those of some columns that a Parquet file has, as a JSON object for each row.
	Rows func(ctx context.Context, file store.Object, columns ...string) ([]byte, error)
}

// Keep returns the files without those that lie in a table's folder and that its log does
// not list, such as a write's that has not been committed. It refuses a table that has
// removed any of the files, or any of their rows.
func (r Reader) Keep(ctx context.Context, found []store.Found) (kept []store.Found, _ error) {
	tables := map[*store.DeltaLog]*table{}
	for _, f := range found {
		if f.Log == nil {
			kept = append(kept, f)
			continue
		}
		if tables[f.Log] == nil {
			var err error
			if tables[f.Log], err = r.replay(ctx, f.Log); err != nil {
				return nil, refusal(f.Log, fmt.Errorf("its log cannot be read: %w", err))
			}
		}
		switch t := tables[f.Log]; t.stateOf(f.Name[len(f.Log.Table):]) {
		case live:
			kept, t.found = append(kept, f), true
		case removed:
			return nil, refusal(f.Log, fmt.Errorf("it has removed the file %s", f.Name))
		case partlyDeleted:
			return nil, refusal(f.Log, fmt.Errorf("it has deleted rows of the file %s", f.Name))
		}
	}
	for _, f := range found {
		if t := tables[f.Log]; t != nil && !t.found {
			return nil, refusal(f.Log, fmt.Errorf("its log does not list the file %s", f.Name))
		} else if t != nil && f.Log.Whole {
			if uri := t.elsewhere(); uri != "" {
				return nil, refusal(f.Log, fmt.Errorf("it has rows outside its folder, in %s", uri))
			}
			delete(tables, f.Log)
		}
	}
	return kept, nil
}

func refusal(log *store.DeltaLog, reason error) error {
	return store.TableError("a Delta table", log.Table, reason)
}

type state int

const (
	unlisted state = iota
	live
	removed
	partlyDeleted
)

// table is the last state of each file that a log mentions.
type table struct {
	files map[string]state  // by their paths in the table, or by their base names if the log has a URI
	uris  map[string]string // of the latter that have not been found
	found bool              // a live file has been
}

func (t *table) stateOf(name string) state {
	if s, ok := t.files[name]; ok {
		delete(t.uris, name)
		return s
	}
	if _, ok := t.uris[path.Base(name)]; ok {
		return t.stateOf(path.Base(name))
	}
	return unlisted
}

// elsewhere returns a live file that has not been found, as in a shallow clone, or "".
func (t *table) elsewhere() (first string) {
	for name, uri := range t.uris {
		if t.files[name] != removed && (first == "" || uri < first) {
			first = uri
		}
	}
	return first
}

// action is a line of a commit, or a row of a checkpoint.
type action struct {
	Add, Remove, Sidecar *struct {
		Path           string
		DeletionVector *struct{}
	}
}

func (r Reader) replay(ctx context.Context, log *store.DeltaLog) (*table, error) {
	entries, err := entriesOf(log)
	if err != nil {
		return nil, err
	}
	actions := make([][]action, len(entries))
	err = parallel.Waiting(ctx, len(entries), store.Requests, func(ctx context.Context, i int) (err error) {
		actions[i], err = r.withSidecars(ctx, log, entries[i])
		return err
	})
	t := &table{files: map[string]state{}, uris: map[string]string{}}
	for _, entry := range actions {
		t.apply(entry)
	}
	return t, err
}

// apply takes an entry's removals first: a file is removed and added again with each new deletion vector.
func (t *table) apply(actions []action) {
	for _, a := range actions {
		if a.Remove != nil {
			t.set(a.Remove.Path, removed)
		}
	}
	for _, a := range actions {
		if a.Add != nil && a.Add.DeletionVector != nil {
			t.set(a.Add.Path, partlyDeleted)
		} else if a.Add != nil {
			t.set(a.Add.Path, live)
		}
	}
}

func (t *table) set(uri string, s state) {
	name, err := url.PathUnescape(uri)
	if err != nil {
		name = uri
	}
	if strings.HasPrefix(name, "/") || strings.Contains(name, ":/") {
		name = path.Base(name)
		t.uris[name] = uri
	}
	t.files[name] = s
}

func (r Reader) withSidecars(ctx context.Context, log *store.DeltaLog, entry store.Object) ([]action, error) {
	actions, err := r.read(ctx, entry)
	for i, n := 0, len(actions); i < n && err == nil; i++ {
		if sidecar := actions[i].Sidecar; sidecar != nil {
			at := slices.IndexFunc(log.Files, func(o store.Object) bool { return path.Base(o.Name) == path.Base(sidecar.Path) })
			if at < 0 {
				return nil, fmt.Errorf("%s needs %s, which is missing", entry.Name, sidecar.Path)
			}
			var more []action
			more, err = r.read(ctx, log.Files[at])
			actions = append(actions, more...)
		}
	}
	return actions, err
}

func (r Reader) read(ctx context.Context, file store.Object) (actions []action, err error) {
	var text []byte
	if path.Ext(file.Name) == ".parquet" {
		text, err = r.Rows(ctx, file, "add.path", "add.deletionVector.storageType", "remove.path", "sidecar.path")
	} else {
		text, err = store.ReadAll(ctx, r.Store, file)
	}
	for lines := json.NewDecoder(bytes.NewReader(text)); err == nil; {
		var a action
		if err = lines.Decode(&a); err == io.EOF { //nolint:errorlint // The decoder's own end.
			return actions, nil
		}
		actions = append(actions, a)
	}
	return nil, fmt.Errorf("%s: %w", file.Name, err)
}
