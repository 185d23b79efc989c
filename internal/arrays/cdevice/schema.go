package cdevice

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
)

// The metadata keys of an extension type.
const (
	extensionNameKey     = "ARROW:extension:name"
	extensionMetadataKey = "ARROW:extension:metadata"
)

// batchField describes a record batch as the struct that stands for it.
func batchField(schema *arrow.Schema) arrow.Field {
	return arrow.Field{Type: arrow.StructOf(schema.Fields()...), Metadata: schema.Metadata()}
}

// exportSchema fills out, which after an error counts as released.
func exportSchema(field arrow.Field, out *Schema) error {
	store(out, &Schema{})
	o := newOwner()
	s := Schema{Release: callbacks.ReleaseSchema, PrivateData: o.id}
	if err := s.describe(o, field); err != nil {
		release(o.id)
		return inField(field, err)
	}
	store(out, &s)
	return nil
}

// inField puts a field's name, if it has one, before an error.
func inField(field arrow.Field, err error) error {
	if err == nil || field.Name == "" {
		return err
	}
	return fmt.Errorf("field %q: %w", field.Name, err)
}

func releaseSchema(s *Schema) {
	release(s.PrivateData)
	s.Release = 0
}

func (s *Schema) describe(o *owner, field arrow.Field) error {
	storage := column.Storage(field.Type)
	format, err := formatOf(storage)
	if err != nil {
		return err
	}
	for _, text := range []string{field.Name, format} {
		if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
			return fmt.Errorf("%q cannot be exported: C needs UTF-8 without NUL", text)
		}
	}
	s.Format, s.Name, s.Flags = cString(o, format), cString(o, field.Name), flagsOf(field)
	if metadata := metadataOf(field); metadata != "" {
		s.Metadata = cString(o, metadata)
	}
	switch t := storage.(type) {
	case *arrow.DictionaryType:
		s.Dictionary = allocChildren(o, 1)[0]
		return exportSchema(arrow.Field{Type: t.ValueType, Nullable: true}, s.Dictionary)
	case arrow.NestedType:
		children := allocChildren(o, t.NumFields())
		s.NumChildren, s.Children = int64(len(children)), unsafe.SliceData(children)
		for i, child := range t.Fields() {
			if err := exportSchema(child, children[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func flagsOf(field arrow.Field) (flags int64) {
	if field.Nullable {
		flags |= flagNullable
	}
	storage := column.Storage(field.Type)
	if t, ok := storage.(*arrow.DictionaryType); ok && t.Ordered {
		flags |= flagDictionaryOrdered
	}
	if t, ok := storage.(*arrow.MapType); ok && t.KeysSorted {
		flags |= flagMapKeysSorted
	}
	return flags
}

// metadataOf encodes a field's metadata and its extension type: a count of pairs,
// then each key and value after its length. It is empty if there are no pairs.
func metadataOf(field arrow.Field) string {
	extension, extended := field.Type.(arrow.ExtensionType)
	var texts []string
	for i, key := range field.Metadata.Keys() {
		if !extended || key != extensionNameKey && key != extensionMetadataKey {
			texts = append(texts, key, field.Metadata.Values()[i])
		}
	}
	if extended {
		texts = append(texts, extensionNameKey, extension.ExtensionName(), extensionMetadataKey, extension.Serialize())
	}
	if len(texts) == 0 {
		return ""
	}
	encoded := binary.NativeEndian.AppendUint32(nil, uint32(len(texts)/2))
	for _, text := range texts {
		encoded = append(binary.NativeEndian.AppendUint32(encoded, uint32(len(text))), text...)
	}
	return string(encoded)
}
