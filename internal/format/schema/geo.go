package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// wkbExtension is GeoArrow's name for geometries in well-known binary.
const wkbExtension = "geoarrow.wkb"

// geoArrow is the metadata of that extension type.
type geoArrow struct {
	CRS     any    `json:"crs"`
	CRSType string `json:"crs_type,omitempty"`
	Edges   string `json:"edges,omitempty"`
}

// geoMetadata returns a GEOMETRY or GEOGRAPHY annotation as GeoArrow's JSON, and "" for any other.
func geoMetadata(logical pqschema.LogicalType, pairs metadata.KeyValueMetadata) string {
	var crs string
	var geo geoArrow
	switch logical := logical.(type) {
	case pqschema.GeometryLogicalType:
		crs = logical.Crs
	case pqschema.GeographyLogicalType:
		crs, geo.Edges = logical.Crs, string(logical.EdgeInterpolationAlgorithm())
	default:
		return ""
	}
	if key, ok := strings.CutPrefix(crs, "projjson:"); ok && pairs.FindValue(key) != nil {
		crs = *pairs.FindValue(key)
	}
	switch id, isSRID := strings.CutPrefix(crs, "srid:"); {
	case crs == "" || crs == "OGC:CRS84": // the format's default
		geo.CRS, geo.CRSType = "OGC:CRS84", "authority_code"
	case isSRID:
		geo.CRS, geo.CRSType = id, "srid"
	case strings.HasPrefix(crs, "{") && json.Valid([]byte(crs)):
		geo.CRS = json.RawMessage(crs)
	default:
		geo.CRS = crs
	}
	text, _ := json.Marshal(geo) //nolint:errchkjson // It holds only strings and valid JSON.
	return string(text)
}

// otherCRS reports whether two fields hold geometries whose coordinates mean different things.
func otherCRS(a, b arrow.Field) bool {
	var geo [2]geoArrow
	for i, f := range [...]arrow.Field{a, b} {
		name, _ := f.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		text, _ := f.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
		if name != wkbExtension || json.Unmarshal([]byte(text), &geo[i]) != nil {
			return false
		}
		if projJSON, ok := geo[i].CRS.(map[string]any); ok { // Writers spell one system in many ways.
			if id, ok := projJSON["id"].(map[string]any); ok {
				geo[i].CRS = fmt.Sprint(id["authority"], ":", id["code"])
			}
		}
	}
	return geo[0].Edges != geo[1].Edges || !reflect.DeepEqual(geo[0].CRS, geo[1].CRS)
}
