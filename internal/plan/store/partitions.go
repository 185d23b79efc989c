package store

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// hiveNull is the value of the folder in which Hive puts the rows whose key is null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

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
			values[i][key] = &text
			if _, err := strconv.ParseInt(text, 10, 64); err != nil {
				fields[column].Type = arrow.BinaryTypes.String
			} else if fields[column].Type == arrow.Null {
				fields[column].Type = arrow.PrimitiveTypes.Int64
			}
		}
	}
	return fields, values, nil
}

// unescape undoes Hive's %XX. Text that was never escaped, such as "100%", stays as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
