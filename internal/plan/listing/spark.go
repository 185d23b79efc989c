package listing

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// sparkLogFolder has a file for each batch that a stream has committed, named by its number. Every
// so often one is named N.compact, and then lists the files of all batches up to N.
const sparkLogFolder = "_spark_metadata/"

// sparkEntry is a line of such a file, after the first.
type sparkEntry struct {
	Path   string // an absolute URI
	Size   int64
	Action string
}

// followSpark returns the files that a stream has committed. A batch that failed leaves others behind.
func (l *lister) followSpark(ctx context.Context, t *table, s selection) (part Listing, _ error) {
	entries, err := l.sparkEntries(ctx, t.root+sparkLogFolder)
	if err != nil {
		return part, err
	}
	found := make(map[string]*File, len(t.found))
	for i := range t.found {
		found[t.found[i].Name] = &t.found[i]
	}
	for _, uri := range slices.Sorted(maps.Keys(entries)) {
		names := t.namesOfURI(uri)
		switch i := slices.IndexFunc(names, func(name string) bool { return found[name] != nil }); {
		case i >= 0 && found[names[i]].Size != entries[uri].Size:
			return part, fmt.Errorf("%s has %d bytes, where its log says %d", names[i], found[names[i]].Size, entries[uri].Size)
		case i >= 0:
			part.Files = append(part.Files, *found[names[i]])
		case slices.ContainsFunc(names, func(name string) bool { return s.through(name) != "" }):
			return part, fmt.Errorf("its log lists %s, which is not in the folder: %w", uri, fs.ErrNotExist)
		}
	}
	return part, nil
}

// namesOfURI returns the names that a file of the log may have below the table's folder, longest
// first. The folder may have been moved since, and its own name may look like a partition's.
func (t *table) namesOfURI(uri string) (names []string) {
	if plain, err := url.PathUnescape(uri); err == nil {
		uri = plain
	}
	folder, base := path.Split(uri)
	segments := append(trailingPartitions(folder), base)
	for i := range segments {
		if name, below := t.nameOf(strings.Join(segments[i:], "/")); below {
			names = append(names, name)
		}
	}
	return names
}

// sparkEntries returns what a log has of each file, by its URI.
func (l *lister) sparkEntries(ctx context.Context, folder string) (map[string]sparkEntry, error) {
	batches, err := l.sparkBatches(ctx, folder)
	if err != nil {
		return nil, err
	}
	lists := make([][]sparkEntry, len(batches))
	err = parallel.Waiting(ctx, len(batches), store.Requests, func(ctx context.Context, i int) error {
		data, err := store.ReadAll(ctx, l.store, batches[i])
		if err == nil {
			lists[i], err = parseSparkBatch(data)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be read: %w", batches[i].Name, err)
		}
		return nil
	})
	entries := map[string]sparkEntry{}
	for _, entry := range slices.Concat(lists...) {
		if entries[entry.Path] = entry; entry.Action == "delete" {
			delete(entries, entry.Path)
		}
	}
	return entries, err
}

// sparkBatches returns a log's last compacted file, and those after it.
func (l *lister) sparkBatches(ctx context.Context, folder string) (batches []store.Object, _ error) {
	objects, err := store.List(ctx, l.store, folder, func(base string) bool { return !isHidden(base, false) })
	if err != nil {
		return nil, err
	}
	byNumber, first, last := map[int]store.Object{}, 0, -1
	for _, object := range objects {
		digits, compact := strings.CutSuffix(path.Base(object.Name), ".compact")
		n, err := strconv.Atoi(digits)
		if _, seen := byNumber[n]; err != nil || seen && !compact {
			continue
		}
		if byNumber[n], last = object, max(last, n); compact {
			first = max(first, n)
		}
	}
	if last < 0 {
		return nil, errors.New("its log has no committed batch")
	}
	for n := first; n <= last; n++ {
		batch, ok := byNumber[n]
		if !ok {
			return nil, fmt.Errorf("its log lacks batch %d", n)
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

func parseSparkBatch(data []byte) (entries []sparkEntry, _ error) {
	version, lines, _ := bytes.Cut(data, []byte("\n"))
	if string(bytes.TrimSpace(version)) != "v1" {
		return nil, fmt.Errorf("it starts with %.20q, and not with v1", version)
	}
	for line := range bytes.Lines(bytes.TrimSpace(lines)) {
		var entry sparkEntry
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("line %d: %w", len(entries)+2, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
