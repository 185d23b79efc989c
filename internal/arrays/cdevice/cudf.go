package cdevice

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
)

// What cuDF takes is in arrow_to_cudf_type (cpp/src/interop/arrow_utilities.cpp)
// and in cpp/src/interop/from_arrow_device.cu, at https://github.com/rapidsai/cudf.

// Options changes how data is exported.
type Options struct {
	CuDF bool // keep to the types that cuDF imports, and to what package sanitize says that it assumes
}

func (o Options) label(field arrow.Field) (arrow.Field, error) {
	if o.CuDF {
		return labelForCuDF(field)
	}
	return field, nil
}

// signed holds the signed type of each unsigned one's width.
var signed = map[arrow.Type]arrow.DataType{
	arrow.UINT8: arrow.PrimitiveTypes.Int8, arrow.UINT16: arrow.PrimitiveTypes.Int16,
	arrow.UINT32: arrow.PrimitiveTypes.Int32, arrow.UINT64: arrow.PrimitiveTypes.Int64,
}

func labelForCuDF(field arrow.Field) (arrow.Field, error) {
	storage := column.Storage(field.Type)
	t, err := typeForCuDF(storage, field.Nullable)
	if err != nil {
		return field, inField(field, err)
	}
	if arrow.TypeEqual(t, storage) {
		return field, nil
	}
	// An extension does not fit another storage type.
	var keys, values []string
	for i, key := range field.Metadata.Keys() {
		if key != extensionNameKey && key != extensionMetadataKey {
			keys, values = append(keys, key), append(values, field.Metadata.Values()[i])
		}
	}
	field.Type, field.Metadata = t, arrow.NewMetadata(keys, values)
	return field, nil
}

// typeForCuDF returns a type of the same layout in which each value is the same
// number or the same bytes. So a float16 is refused, though it is as wide as a uint16.
func typeForCuDF(t arrow.DataType, nullable bool) (arrow.DataType, error) {
	switch t := t.(type) {
	case *arrow.NullType, *arrow.BooleanType, *arrow.Float32Type, *arrow.Float64Type,
		*arrow.StringType, *arrow.LargeStringType, *arrow.Date32Type, *arrow.TimestampType, *arrow.DurationType,
		*arrow.Decimal32Type, *arrow.Decimal64Type, *arrow.Decimal128Type:
		return t, nil
	case *arrow.BinaryType:
		return arrow.BinaryTypes.String, nil
	case *arrow.LargeBinaryType:
		return arrow.BinaryTypes.LargeString, nil
	case *arrow.Date64Type:
		return &arrow.TimestampType{Unit: arrow.Millisecond}, nil
	case *arrow.Time32Type: // Durations have 64 bits.
		return arrow.PrimitiveTypes.Int32, nil
	case *arrow.Time64Type:
		return &arrow.DurationType{Unit: t.Unit}, nil
	case *arrow.ListType, *arrow.MapType:
		element, err := labelForCuDF(t.(arrow.ListLikeType).ElemField())
		return arrow.ListOfField(element), err
	case *arrow.StructType:
		return structForCuDF(t, nullable)
	case *arrow.DictionaryType:
		index, ok := signed[t.IndexType.ID()]
		if !ok {
			index = t.IndexType
		}
		values, err := labelForCuDF(arrow.Field{Type: t.ValueType})
		// Its values get sorted, so any order of its own is gone.
		return &arrow.DictionaryType{IndexType: index, ValueType: values.Type}, err
	}
	if arrow.IsInteger(t.ID()) {
		return t, nil
	}
	return nil, fmt.Errorf("%w: cuDF has no type for %s", errors.ErrUnsupported, t)
}

// structForCuDF makes the fields of a nullable struct nullable, since they get its nulls.
func structForCuDF(t *arrow.StructType, nullable bool) (_ arrow.DataType, err error) {
	fields := t.Fields()
	for i := range fields {
		fields[i].Nullable = fields[i].Nullable || nullable
		if fields[i], err = labelForCuDF(fields[i]); err != nil {
			return nil, err
		}
	}
	return arrow.StructOf(fields...), nil
}
