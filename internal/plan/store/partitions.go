package store

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// hiveNull is the value of the folder in which Hive puts the rows whose key is null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// duckDBNull is that of DuckDB before 1.5. It stays in Values, since a file that stores its key may
// have those letters as a string.
const duckDBNull = "NULL"

// IsNull reports whether one of some Values stands for a null.
func IsNull(text *string) bool { return text == nil || *text == duckDBNull }

// Values are a file's partition values by key, as text. A null is nil.
type Values map[string]*string

// Partitions returns the columns that the files' key=value folders stand for, and each
// file's values. A column is int64 if all its values parse, and otherwise a string.
// If it has only nulls it has the null type, which any filter fits.
func Partitions(files []Found) ([]arrow.Field, []Values, error) {
	var fields []arrow.Field
	values := make([]Values, len(files))
	for i, file := range files {
		for _, folder := range file.Folders {
			key, text, ok := strings.Cut(folder, "=")
			if !ok || key == "" {
				continue
			}
			key, text = unescape(key), unescape(text)
			if _, twice := values[i][key]; twice {
				return nil, nil, fmt.Errorf("the path %s has the partition key %q twice", file.Name, key)
			}
			column := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == key })
			if column < 0 {
				column, fields = len(fields), append(fields, arrow.Field{Name: key, Type: arrow.Null, Nullable: true})
			}
			if values[i] == nil {
				values[i] = Values{}
			}
			if values[i][key] = nil; text == hiveNull {
				continue
			}
			if values[i][key] = &text; IsNull(&text) {
				continue
			}
			if _, err := strconv.ParseInt(text, 10, 64); err != nil {
				fields[column].Type = arrow.BinaryTypes.String
			} else if fields[column].Type == arrow.Null {
				fields[column].Type = arrow.PrimitiveTypes.Int64
			}
		}
	}
	return fields, values, checkCase(fields, files, values)
}

// checkCase refuses keys that differ only in case, unless some path has both.
func checkCase(fields []arrow.Field, files []Found, values []Values) error {
	first := func(keys ...string) int {
		return slices.IndexFunc(values, func(v Values) bool {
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
