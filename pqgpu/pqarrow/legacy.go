package pqarrow

import (
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
)

// mappable returns the schema for arrow-go to map to Arrow. That is the file's own,
// unless it has a two-level list of lists (LogicalTypes.md, "Backward-compatibility
// rules"):
//
//	group a (LIST) { repeated group array (LIST) { repeated int32 array } }
//
// Going by the inner group's name, arrow-go would put a struct between the two lists.
// Under the name "list" it maps the group rightly.
func mappable(meta *metadata.FileMetaData) (*schema.Schema, error) {
	elements := meta.GetSchema()
	isList := func(i int) bool {
		e := elements[i]
		return e.GetNumChildren() == 1 && parquet.Repetition(elements[i+1].GetRepetitionType()) == parquet.Repetitions.Repeated &&
			(e.IsSetLogicalType() && e.LogicalType.IsSetLIST() ||
				e.IsSetConvertedType() && schema.ConvertedType(*e.ConvertedType) == schema.ConvertedTypes.List)
	}
	renamed := elements[:0:0]
	for i := 1; i+1 < len(elements); i++ {
		if isList(i-1) && isList(i) {
			if len(renamed) == 0 {
				renamed = slices.Clone(elements)
			}
			inner := *elements[i]
			inner.Name, renamed[i] = "list", &inner
		}
	}
	if len(renamed) == 0 {
		return meta.Schema, nil
	}
	own, thrift := *meta, *meta.FileMetaData
	own.FileMetaData, thrift.Schema = &thrift, renamed
	rebuilt, err := footer.Adopt(&own, 0)
	if err != nil {
		return nil, err
	}
	return rebuilt.Meta.Schema, nil
}
