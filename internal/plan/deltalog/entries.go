package deltalog

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// entryName matches a commit, or a checkpoint that is whole, one of some parts, or named by a UUID.
var entryName = regexp.MustCompile(`/_delta_log/(\d{20})\.(?:json|(checkpoint)(?:\.\d{10}\.(\d{10})|\.[0-9a-f-]{36})?\.(?:parquet|json))$`)

// entriesOf returns the files of a log's last complete checkpoint, and then those of each later commit.
func entriesOf(log *store.DeltaLog) (entries []store.Object, _ error) {
	type checkpoint struct{ version, parts int64 }
	commits, checkpoints := map[int64]store.Object{}, map[checkpoint][]store.Object{}
	start, last := int64(-1), int64(-1)
	for _, file := range log.Files {
		name := entryName.FindStringSubmatch("/" + file.Name)
		if name == nil {
			continue
		}
		version, _ := strconv.ParseInt(name[1], 10, 64)
		if name[2] == "" {
			commits[version], last = file, max(last, version)
			continue
		}
		parts, _ := strconv.ParseInt(name[3], 10, 64)
		key := checkpoint{version, parts}
		checkpoints[key] = append(checkpoints[key], file)
		if version > start && int64(len(checkpoints[key])) >= parts {
			start, entries = version, checkpoints[key]
		}
	}
	for version := start + 1; version <= last; version++ {
		commit, ok := commits[version]
		if !ok {
			return nil, fmt.Errorf("version %d is missing", version)
		}
		entries = append(entries, commit)
	}
	return entries, nil
}
