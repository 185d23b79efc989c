package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// maxMetadata bounds what a compressed metadata file may grow to.
const maxMetadata = 1 << 30

// metadataName matches v3.metadata.json, and 00003-<uuid>.metadata.json as a catalog names it.
var metadataName = regexp.MustCompile(`^v?(\d+)(?:-[0-9a-f-]{36})?(?:\.gz)?\.metadata\.json(?:\.gz)?$`)

type metadata struct {
	Current   int64      `json:"current-snapshot-id"`
	Snapshots []snapshot `json:"snapshots"`
}

type snapshot struct {
	ID      int64             `json:"snapshot-id"`
	Parent  int64             `json:"parent-snapshot-id"`
	Summary map[string]string `json:"summary"`
}

// count returns a number of the summary. All of them are optional.
func (s *snapshot) count(key string) (n int, ok bool) {
	n, err := strconv.Atoi(s.Summary[key])
	return n, err == nil
}

func (s *snapshot) removesFiles() bool {
	if _, counts := s.count("total-data-files"); !counts {
		return s.Summary["operation"] != "append"
	}
	data, _ := s.count("deleted-data-files")
	deletes, _ := s.count("removed-delete-files")
	return data > 0 || deletes > 0
}

// latest returns the metadata file of the highest version in a folder, if there is one.
func latest(ctx context.Context, s store.Store, folder string) (file store.Object, ok bool, _ error) {
	parts := func(name string) []string { return metadataName.FindStringSubmatch(strings.TrimPrefix(name, folder)) }
	files, err := store.Metadata(ctx, s, folder, func(name string, isFolder bool) bool { return !isFolder && parts(name) != nil })
	highest := -1
	for _, f := range files {
		if version, _ := strconv.Atoi(parts(f.Name)[1]); version > highest {
			file, highest = f, version
		}
	}
	return file, highest >= 0, err
}

func read(ctx context.Context, s store.Store, file store.Object) (*metadata, error) {
	data, err := store.ReadAll(ctx, s, file)
	var text io.Reader = bytes.NewReader(data)
	if err == nil && bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		text, err = gzip.NewReader(text)
	}
	if err != nil {
		return nil, err
	}
	m := new(metadata)
	return m, json.NewDecoder(io.LimitReader(text, maxMetadata)).Decode(m)
}
