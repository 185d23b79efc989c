package footer

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/pages"
)

// maxDepth keeps recursion over a schema shallow whatever the caller's limit.
const maxDepth = 1000

// levelEntrySize is the size of a nesting.Rule.
const levelEntrySize = 8

// schemaBuilder turns the footer's depth-first list of elements into a tree.
// It takes the place of arrow-go's schema.FromParquet, which trusts counts and
// depth, fails on annotations that it does not know, and mistakes an empty
// group for a BOOLEAN column.
type schemaBuilder struct {
	meta   *metadata.FileMetaData
	limits limit.Limits
	next   int // the element to read
	// expanded is the bytes that the elements so far come to: a long name counts for each
	// field below it, and a read has a table for each field, of a size up to its depth squared.
	expanded int64
}

func buildSchema(meta *metadata.FileMetaData, limits limit.Limits) (*pqschema.Schema, error) {
	elements := meta.GetSchema()
	if len(elements) == 0 {
		return nil, corrupt(nowhere, pages.BadSchema, "it has no root")
	}
	b := schemaBuilder{meta: meta, limits: limits, next: 1}
	fields, err := b.children(0, 1, 0)
	if err != nil {
		return nil, err
	}
	if b.next < len(elements) {
		return nil, b.bad(b.next, "belongs to no group")
	}
	root, err := pqschema.NewGroupNode(elements[0].Name, parquet.Repetition(elements[0].GetRepetitionType()), fields, -1)
	if err != nil {
		return nil, b.bad(0, "is not valid: %v", err)
	}
	s := pqschema.NewSchema(root)
	return s, s.UpdateColumnOrders(columnOrders(meta, s.NumColumns()))
}

// columnOrders says for each column how its statistics were ordered.
func columnOrders(meta *metadata.FileMetaData, columns int) []parquet.ColumnOrder {
	orders := make([]parquet.ColumnOrder, columns)
	for i := range orders {
		orders[i] = parquet.ColumnOrders.Undefined
		if len(meta.ColumnOrders) == columns && meta.ColumnOrders[i].IsSetTYPE_ORDER() {
			orders[i] = parquet.ColumnOrders.TypeDefinedOrder
		}
	}
	return orders
}

// children reads the fields of a group, which lie at the given depth.
func (b *schemaBuilder) children(group, depth int, pathBytes int64) (pqschema.FieldList, error) {
	elements := b.meta.GetSchema()
	count := elements[group].GetNumChildren()
	if count < 0 {
		return nil, b.bad(group, "claims %d fields", count)
	}
	var fields pqschema.FieldList
	for range count {
		if b.next == len(elements) {
			return nil, b.bad(group, "claims %d fields, more than the schema holds", count)
		}
		node, err := b.node(depth, pathBytes)
		if err != nil {
			return nil, err
		}
		if node != nil {
			fields = append(fields, node)
		}
	}
	return fields, nil
}

// node reads the next element with all below it. It returns nil for a group
// without leaves, which has no data.
func (b *schemaBuilder) node(depth int, pathBytes int64) (pqschema.Node, error) {
	i := b.next
	b.next++
	element := b.meta.GetSchema()[i]
	pathBytes += int64(len(element.Name)) + 1
	b.expanded += pathBytes + levelEntrySize*int64(depth-1)*int64(depth-1)
	switch repetition := parquet.Repetition(element.GetRepetitionType()); {
	case depth > b.limits.Depth:
		return nil, limit.Exceeded(nowhere, limit.Depth, "the schema is nested deeper than the limit of %d", b.limits.Depth)
	case depth > maxDepth:
		return nil, &pages.UnsupportedError{Place: nowhere, Feature: fmt.Sprintf("a schema over %d levels deep", maxDepth)}
	case b.expanded > b.limits.FooterSize:
		return nil, limit.Exceeded(nowhere, limit.FooterSize, "the columns' paths and levels take more than the footer limit of %d bytes", b.limits.FooterSize)
	case int64(repetition) != int64(element.GetRepetitionType()) ||
		repetition < parquet.Repetitions.Required || repetition > parquet.Repetitions.Repeated:
		return nil, b.bad(i, "has the unknown repetition %d", element.GetRepetitionType())
	case element.GetNumChildren() == 0 && element.IsSetType():
		return b.leaf(i)
	}
	fields, err := b.children(i, depth+1, pathBytes)
	if len(fields) == 0 {
		return nil, err
	}
	return b.group(i, fields)
}

// leaf makes a column. One whose annotation is unknown, or does not apply to
// its physical type, has none.
func (b *schemaBuilder) leaf(i int) (node pqschema.Node, err error) {
	element := *b.meta.GetSchema()[i]
	if physical := int64(element.GetType()); physical < 0 || physical > int64(parquet.Types.FixedLenByteArray) {
		return nil, b.bad(i, "has the unknown physical type %d", physical)
	}
	converted := pqschema.ConvertedTypes.None
	if element.IsSetConvertedType() {
		converted = pqschema.ConvertedType(*element.ConvertedType)
	}
	switch {
	case converted == pqschema.ConvertedTypes.Interval:
		// LogicalType has no INTERVAL, and parquet-mr writes "always null" in its place.
		element.LogicalType = nil
	case converted == pqschema.ConvertedTypes.NA && !element.IsSetLogicalType():
		// Old parquet-cpp marks a column of nulls with a converted type of its own.
		allocate(&element.LogicalType)
		allocate(&element.LogicalType.UNKNOWN)
	}
	build := func() (err error) {
		node, err = pqschema.PrimitiveNodeFromThrift(&element)
		return err
	}
	if catch(build) == nil {
		return node, nil
	}
	// A decimal that claims more digits than its storage holds still has a scale,
	// and the converted form allows that.
	if element.LogicalType = nil; converted == pqschema.ConvertedTypes.Decimal && catch(build) == nil {
		return node, nil
	}
	element.ConvertedType = nil
	if err := catch(build); err != nil {
		return nil, b.bad(i, "is not valid: %v", err)
	}
	return node, nil
}

// group makes a group with the first of these that applies to one: its logical
// type, its converted type, and no annotation.
func (b *schemaBuilder) group(i int, fields pqschema.FieldList) (node pqschema.Node, err error) {
	element := *b.meta.GetSchema()[i]
	build := func() (err error) {
		node, err = pqschema.GroupNodeFromThrift(&element, fields)
		return err
	}
	if catch(build) == nil {
		return node, nil
	}
	if element.LogicalType = nil; catch(build) == nil {
		return node, nil
	}
	element.ConvertedType = nil
	if err := catch(build); err != nil {
		return nil, b.bad(i, "is not valid: %v", err)
	}
	return node, nil
}

func (b *schemaBuilder) bad(i int, format string, args ...any) error {
	return corrupt(nowhere, pages.BadSchema, "element %d, %.100q, %s", i, b.meta.GetSchema()[i].Name, fmt.Sprintf(format, args...))
}
