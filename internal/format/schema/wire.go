package schema

import (
	"bytes"
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Marshal returns a schema as an IPC stream with no records.
func Marshal(s *arrow.Schema) ([]byte, error) {
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(s)).Close()
	return stream.Bytes(), err
}

// Unmarshal is the inverse of Marshal, or returns nil. It trusts the bytes no more than
// those of a schema in a footer.
func Unmarshal(stream []byte) *arrow.Schema {
	pairs := metadata.NewKeyValueMetadata()
	if pairs.Append(storedSchemaKey, base64.StdEncoding.EncodeToString(stream)) != nil {
		return nil
	}
	return storedSchema(pairs)
}
