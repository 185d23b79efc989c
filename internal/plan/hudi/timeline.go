package hudi

import (
	"context"
	"regexp"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// actionName captures an instant, and an action with its state. Table version 8 moved these
// files into timeline/, and added the instant of completion.
var actionName = regexp.MustCompile(`^(?:timeline/)?(\d{14,})(?:_\d+)?\.([a-z.]+)$`)

var anyFileID = regexp.MustCompile(fileID)

// timeline is what a table's recent actions mean for its files.
type timeline struct {
	pending  map[string]bool   // instants that are requested or in flight
	replaced map[string]string // for a file id, the instant before which its files are not the table's
}

func readTimeline(ctx context.Context, s store.Store, table string) (timeline, error) {
	folder := table + metaFolder
	parts := func(name string) []string { return actionName.FindStringSubmatch(strings.TrimPrefix(name, folder)) }
	files, err := store.Metadata(ctx, s, folder, func(name string, isFolder bool) bool {
		return parts(name) != nil || isFolder && name == folder+"timeline"
	})
	if err != nil {
		return timeline{}, err
	}
	line, completed := timeline{map[string]bool{}, map[string]string{}}, map[string]bool{}
	var replacements []store.Object
	for _, file := range files {
		name := parts(file.Name)
		instant, action := name[1], name[2]
		completed[instant] = completed[instant] || !strings.HasSuffix(action, "requested") && !strings.HasSuffix(action, "inflight")
		if line.pending[instant] = !completed[instant]; action == "replacecommit" {
			replacements = append(replacements, file)
		}
	}
	// A replacecommit is JSON or uncompressed Avro. Either way it spells out the ids of the files
	// that it wrote and of those that it replaced, and only the latter are older than it.
	contents := make([][]byte, len(replacements))
	err = parallel.Waiting(ctx, len(replacements), store.Requests, func(ctx context.Context, i int) (err error) {
		contents[i], err = store.ReadAll(ctx, s, replacements[i])
		return err
	})
	for i, file := range replacements {
		instant := parts(file.Name)[1]
		for _, id := range anyFileID.FindAll(contents[i], -1) {
			line.replaced[string(id)] = max(line.replaced[string(id)], instant)
		}
	}
	return line, err
}
