package listing

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// hiveNull is the value of the folder in which Hive puts the rows whose key is null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// DuckDBNull is that of DuckDB before 1.5. Among strings it is one more string.
const DuckDBNull = "NULL"

// splitPartition returns the key and the value of a folder that is named key=value.
func splitPartition(folder string) (key, text string, ok bool) {
	key, text, ok = strings.Cut(folder, "=")
	return unescape(key), unescape(text), ok && key != ""
}

// trailingPartitions returns the key=value segments that a folder's name ends with.
// Any further up lie outside the table.
func trailingPartitions(folder string) []string {
	segments := strings.Split(strings.TrimRight(folder, "/"), "/")
	first := len(segments)
	for first > 0 && strings.Index(segments[first-1], "=") > 0 {
		first--
	}
	return slices.Clip(segments[first:])
}

// partitionsAbove returns the key=value folders that a file lies in. A URL's query has none, and its = may be escaped.
func partitionsAbove(name string) []string {
	if !strings.Contains(name, "://") {
		return trailingPartitions(name[:strings.LastIndex(name, "/")+1])
	}
	name, _, _ = strings.Cut(name, "?")
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil && !strings.Contains(segment, "=") && !strings.Contains(plain, "/") {
			segments[i] = plain
		}
	}
	return trailingPartitions(strings.Join(segments[:len(segments)-1], "/"))
}

// SettlesKeys reports whether the first few of some files' names give their partition keys the types and values that all do.
func SettlesKeys(names []string, few int) bool {
	files := make([]File, len(names))
	for i, name := range names {
		files[i].folders = partitionsAbove(name)
	}
	allKeys, allValues, err := partitions(files)
	keys, values, _ := partitions(files[:few])
	return err == nil && reflect.DeepEqual(keys, allKeys) && reflect.DeepEqual(values, allValues[:few])
}

// partitions returns the columns that the files' key=value folders stand for, and each file's
// values. Neighbours in one folder share those.
func partitions(files []File) (fields []arrow.Field, values []store.Values, err error) {
	values = make([]store.Values, len(files))
	var distinct []store.Values
	for i, file := range files {
		if i > 0 && slices.Equal(file.folders, files[i-1].folders) {
			values[i] = values[i-1]
			continue
		}
		if values[i], fields, err = valuesOf(&file, fields); err != nil {
			return nil, nil, err
		}
		distinct = append(distinct, values[i])
	}
	for i := range fields {
		fields[i].Type = settleKey(fields[i].Name, distinct)
	}
	return fields, values, checkCase(fields, files, values)
}

// valuesOf adds a field for each key that is new.
func valuesOf(file *File, fields []arrow.Field) (values store.Values, _ []arrow.Field, _ error) {
	for _, folder := range file.folders {
		key, text, ok := splitPartition(folder)
		if !ok {
			continue
		}
		if _, twice := values[key]; twice {
			return nil, nil, fmt.Errorf("the path %s has the partition key %q twice", file.Name, key)
		}
		if !slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == key }) {
			fields = append(fields, arrow.Field{Name: key, Nullable: true})
		}
		if values == nil {
			values = store.Values{}
		}
		if values[key] = &text; text == hiveNull {
			values[key] = nil
		}
	}
	return values, fields, nil
}

// settleKey returns a key's type: int64 if each value is an integer as Go prints it, the null type,
// which any filter fits, if all are null, and otherwise a string. It makes DuckDBNull a null unless
// the other values are strings of no narrower meaning.
func settleKey(key string, all []store.Values) arrow.DataType {
	var others []string
	var nulls []store.Values
	for _, values := range all {
		if text := values[key]; text != nil && *text == DuckDBNull {
			nulls = append(nulls, values)
		} else if text != nil {
			others = append(others, *text)
		}
	}
	if nulls != nil && predicate.SpellOneKind(others) {
		for _, values := range nulls {
			values[key] = nil
		}
	}
	switch {
	case others == nil:
		return arrow.Null
	case slices.ContainsFunc(others, func(text string) bool { return !isInteger(text) }):
		return arrow.BinaryTypes.String
	}
	return arrow.PrimitiveTypes.Int64
}

func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}

// checkCase refuses keys that differ only in case, unless some path has both.
func checkCase(fields []arrow.Field, files []File, values []store.Values) error {
	first := func(keys ...string) int {
		return slices.IndexFunc(values, func(v store.Values) bool {
			return !slices.ContainsFunc(keys, func(key string) bool { _, ok := v[key]; return !ok })
		})
	}
	seen := map[string]string{}
	for _, f := range fields {
		if other, ok := seen[strings.ToLower(f.Name)]; ok && first(other, f.Name) < 0 {
			return fmt.Errorf("the partition key %q in %s and %q in %s differ only in case", other, files[first(other)].Name, f.Name, files[first(f.Name)].Name)
		}
		seen[strings.ToLower(f.Name)] = f.Name
	}
	return nil
}

// unescape undoes Hive's %XX. Text that was never escaped, such as "100%", stays as it is. Bytes
// that are not UTF-8 stay escaped, or become so.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	var valid strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&valid, "%%%02X", text[0])
		} else {
			valid.WriteString(text[:size])
		}
		text = text[size:]
	}
	return valid.String()
}
