package testfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Object is a JSON object, such as an action of a Delta table's log.
type Object = map[string]any

// Commit returns a file of a Delta table's log.
func Commit(actions ...Object) []byte {
	var lines []byte
	for _, action := range actions {
		line, err := json.Marshal(action)
		if err != nil {
			panic(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

// LogName returns the path in a table of a file of its log, such as that of version 5 and "json".
func LogName(version int, rest string) string {
	return fmt.Sprintf("_delta_log/%020d.%s", version, rest)
}

// Protocol returns the action that asks for some reader features.
func Protocol(features ...string) Object {
	return Object{"protocol": Object{"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": append([]string{}, features...)}}
}

// TableField returns a field of a table's schema. With an id it is stored as col-ID under column mapping.
func TableField(name string, t any, id int) Object {
	return Object{"name": name, "type": t, "nullable": true, "metadata": Object{
		"delta.columnMapping.id": id, "delta.columnMapping.physicalName": fmt.Sprint("col-", id),
	}}
}

// TableStruct returns a struct type of a table's schema.
func TableStruct(fields ...Object) Object { return Object{"type": "struct", "fields": fields} }

// TableMetadata returns the action that gives a table its schema, its keys and its mode of column mapping.
func TableMetadata(mode string, keys []string, fields ...Object) Object {
	return Object{"metaData": Object{
		"format": Object{"provider": "parquet"}, "schemaString": strings.TrimSpace(string(Commit(TableStruct(fields...)))),
		"partitionColumns": keys, "configuration": Object{"delta.columnMapping.mode": mode},
	}}
}

// DeletionVector returns some positions as a Delta table stores them inline.
func DeletionVector(positions ...uint64) []byte {
	bitmap := roaring64.BitmapOf(positions...)
	bitmap.RunOptimize()
	data, err := bitmap.ToBytes()
	if err != nil {
		panic(err)
	}
	return append(binary.LittleEndian.AppendUint32(nil, 1681511377), data...)
}

// AppendVector appends a deletion vector to a file of them, which may be nil.
func AppendVector(file, vector []byte) []byte {
	if file == nil {
		file = []byte{1}
	}
	file = append(binary.BigEndian.AppendUint32(file, uint32(len(vector))), vector...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(vector))
}

// Z85 returns bytes, padded with zeros to whole words, in ZeroMQ's base 85.
func Z85(data []byte) string {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var text []byte
	for ; len(data) > 0; data = data[min(4, len(data)):] {
		var word [4]byte
		copy(word[:], data)
		for n, unit := binary.BigEndian.Uint32(word[:]), uint32(85*85*85*85); unit > 0; unit /= 85 {
			text = append(text, digits[n/unit%85])
		}
	}
	return string(text)
}
