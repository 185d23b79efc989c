package deltalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/valyala/fastjson"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// readCommit reads a file of JSON actions: a commit, several that are compacted, or a checkpoint.
func (r Reader) readCommit(ctx context.Context, file store.Object, names resolver) ([]actions, error) {
	data, err := store.ReadAll(ctx, r.Store, file)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty, and every commit has an action")
	}
	pieces := cutLines(data)
	parts := make([]actions, len(pieces))
	return parts, parallel.For(len(pieces), func(i int) error { return parts[i].parse(pieces[i], names) })
}

// cutLines cuts a large commit between actions, so that all cores can parse it.
func cutLines(data []byte) (pieces [][]byte) {
	const size = 256 << 10
	for len(data) > size {
		end := bytes.Index(data[size:], []byte("}\n{"))
		if end < 0 {
			break
		}
		pieces, data = append(pieces, data[:size+end+2]), data[size+end+2:]
	}
	return append(pieces, data)
}

var scanners = sync.Pool{New: func() any { return new(fastjson.Scanner) }}

func (a *actions) parse(lines []byte, names resolver) (err error) {
	scanner := scanners.Get().(*fastjson.Scanner)
	defer scanners.Put(scanner)
	a.files = make([]fileAction, 0, bytes.Count(lines, []byte(`"path"`)))
	for scanner.InitBytes(lines); err == nil && scanner.Next(); {
		line, notObject := scanner.Value().Object()
		if notObject != nil {
			return fmt.Errorf("a line is not an action: %w", notObject)
		}
		line.Visit(func(kind []byte, action *fastjson.Value) {
			if action.Type() != fastjson.TypeNull {
				err = cmp.Or(err, a.parseAction(kind, action, names))
			}
		})
	}
	if err == nil && scanner.Error() != nil {
		err = fmt.Errorf("it is cut short, or is not JSON: %.200w", scanner.Error())
	}
	return err
}

// parseAction passes over the kinds that do not bear on reading. See "Protocol Evolution".
func (a *actions) parseAction(kind []byte, action *fastjson.Value, names resolver) error {
	switch string(kind) {
	case "add", "remove":
		f, err := parseFile(action, string(kind) == "remove", names)
		a.files = append(a.files, f)
		return err
	case "protocol":
		a.protocol = new(protocol)
		return json.Unmarshal(action.MarshalTo(nil), a.protocol)
	case "metaData":
		a.metadata = &metadata{SchemaString: string(action.GetStringBytes("schemaString")), Configuration: map[string]string{}}
		a.metadata.Format.Provider = string(action.GetStringBytes("format", "provider"))
		for _, key := range action.GetArray("partitionColumns") {
			a.metadata.PartitionColumns = append(a.metadata.PartitionColumns, textOf(key))
		}
		action.GetObject("configuration").Visit(func(key []byte, value *fastjson.Value) { a.metadata.Configuration[string(key)] = textOf(value) })
	case "sidecar":
		sidecar, err := names.sidecar(string(action.GetStringBytes("path")), action.GetInt64("sizeInBytes"))
		a.sidecars = append(a.sidecars, sidecar)
		return err
	}
	return nil
}

func parseFile(action *fastjson.Value, removes bool, names resolver) (f fileAction, err error) {
	f.removes, f.size = removes, action.GetInt64("size")
	if f.name, f.origin, err = names.resolve(string(action.GetStringBytes("path")), ""); err != nil {
		return f, err
	}
	if v := action.Get("deletionVector"); v != nil && v.Type() != fastjson.TypeNull {
		f.vector = &vector{
			storage: string(v.GetStringBytes("storageType")), place: string(v.GetStringBytes("pathOrInlineDv")),
			offset: v.GetInt64("offset"), size: v.GetInt64("sizeInBytes"), count: v.GetInt64("cardinality"),
		}
	}
	if removes {
		return f, nil
	}
	var partition []byte
	action.GetObject("partitionValues").Visit(func(key []byte, value *fastjson.Value) {
		partition = appendPartition(partition, key, []byte(textOf(value)))
	})
	f.partition = string(partition)
	if text := action.GetStringBytes("stats"); len(text) > 0 {
		f.statistics = jsonStatistics(text)
	}
	return f, f.check()
}

// textOf returns a string's own text, a number or a Boolean as it is written, and "" for anything else.
func textOf(v *fastjson.Value) string {
	if v == nil {
		return ""
	}
	switch v.Type() {
	case fastjson.TypeString:
		return string(v.GetStringBytes())
	case fastjson.TypeNumber, fastjson.TypeTrue, fastjson.TypeFalse:
		return v.String()
	}
	return ""
}
