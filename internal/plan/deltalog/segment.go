package deltalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// segment is the files of a log that make up one version.
type segment struct {
	version    int64
	commits    []store.Object // newest first; some may be compacted
	checkpoint []store.Object // its parts, or none
}

// logName matches the files that a reader needs. See "Delta Log Entries", "Checkpoints" and "Log Compaction Files".
var logName = regexp.MustCompile(`^(\d{20})\.(?:json|(\d{20})\.compacted\.json|checkpoint(?:\.parquet|\.(\d{10})\.(\d{10})\.parquet|\.[0-9a-fA-F-]{36}\.(?:parquet|json)))$`)

// commit has the actions of versions first to last, which are the same unless it is compacted.
type commit struct {
	store.Object
	first, last int64
}

type checkpoint struct {
	version, count int64
	parts          map[int64]store.Object
}

// log is a listing of a log's folder.
type log struct {
	commits     []commit
	checkpoints []*checkpoint // the whole ones
	latest      int64
}

func (r Reader) segment(ctx context.Context, root string) (*segment, error) {
	objects, err := store.List(ctx, r.Store, root+Folder, func(base string) bool { return !strings.HasSuffix(base, ".crc") })
	if err != nil {
		return nil, fmt.Errorf("its log cannot be listed: %w", err)
	}
	slices.SortFunc(objects, func(a, b store.Object) int { return strings.Compare(a.Name, b.Name) })
	switch l := logOf(objects, len(root+Folder)); {
	case l.latest < 0:
		return nil, errors.New("its log has no commit")
	case r.Version == Latest:
		return l.segment(l.latest)
	case r.Version > l.latest:
		return nil, fmt.Errorf("it has no version %d: its latest is %d", r.Version, l.latest)
	default:
		return l.segment(r.Version)
	}
}

func logOf(objects []store.Object, folderLength int) *log {
	l, inParts := &log{latest: -1}, map[[2]int64]*checkpoint{}
	for _, object := range objects {
		name := logName.FindStringSubmatch(object.Name[folderLength:])
		if name == nil {
			continue
		}
		var numbers [4]int64
		for i := range numbers {
			numbers[i], _ = strconv.ParseInt(name[i+1], 10, 63) // It is 0 if it is absent.
		}
		version, last, part, count := numbers[0], max(numbers[0], numbers[1]), max(numbers[2], 1), max(numbers[3], 1)
		switch isCheckpoint := strings.Contains(name[0], "checkpoint"); {
		case object.Size == 0 && (isCheckpoint || last > version), part > count: // Its writer failed, and the commits say the same.
		case !isCheckpoint:
			l.commits, l.latest = append(l.commits, commit{object, version, last}), max(l.latest, last)
		default:
			key := [2]int64{version, count}
			if inParts[key] == nil || count == 1 {
				inParts[key] = &checkpoint{version, count, map[int64]store.Object{}}
			}
			c := inParts[key]
			if c.parts[part] = object; int64(len(c.parts)) == count {
				l.checkpoints, l.latest = append(l.checkpoints, c), max(l.latest, version)
			}
		}
	}
	return l
}

// segment goes back from a version to the newest checkpoint, in the longest steps that there are.
func (l *log) segment(version int64) (*segment, error) {
	s, base := &segment{version: version}, int64(-1)
	for _, c := range l.checkpoints {
		if c.version <= version && c.version > base {
			base, s.checkpoint = c.version, slices.SortedFunc(maps.Values(c.parts), func(a, b store.Object) int { return strings.Compare(a.Name, b.Name) })
		}
	}
	commits := slices.DeleteFunc(l.commits, func(c commit) bool { return c.last > version })
	slices.SortStableFunc(commits, func(a, b commit) int { return cmp.Compare(b.last, a.last) })
	for needed := version; needed > base; {
		longest := commit{first: needed + 1}
		for ; len(commits) > 0 && commits[0].last >= needed; commits = commits[1:] {
			if commits[0].first < longest.first {
				longest = commits[0]
			}
		}
		if longest.first > needed {
			return nil, fmt.Errorf("version %d is missing from its log, so version %d cannot be read", needed, version)
		}
		s.commits, needed = append(s.commits, longest.Object), longest.first-1
	}
	return s, nil
}
