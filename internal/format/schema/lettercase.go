package schema

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Respelling is the dotted path of a field that a file lacks, and that of one which it has
// and which differs only in case.
type Respelling struct{ Wanted, Has string }

// Respellings returns all that a file has for some fields.
func Respellings(meta *metadata.FileMetaData, fields []arrow.Field) []Respelling {
	return respellings(newLayout(meta).fields, fields, "")
}

func respellings(have []*field, wanted []arrow.Field, prefix string) (found []Respelling) {
	folded := make(map[string]string, len(have))
	for _, f := range have {
		folded[strings.ToLower(f.name)] = f.name
	}
	for i, j := range pair(wanted, len(have), func(j int) string { return have[j].name }) {
		name := wanted[i].Name
		if j < 0 {
			if other, ok := folded[strings.ToLower(name)]; ok && other != name {
				found = append(found, Respelling{prefix + name, prefix + other})
			}
			continue
		}
		f, children := have[j], Children(wanted[i].Type)
		for (f.kind == listKind || f.kind == mapKind) && len(children) == 1 {
			f, children = f.children[0], Children(children[0].Type)
		}
		if f.kind == structKind {
			found = append(found, respellings(f.children, children, prefix+name+".")...)
		}
	}
	return found
}

// HasRespellings reports whether some fields, or those of a struct in them, differ only in case.
func HasRespellings(fields []arrow.Field) bool {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if seen[strings.ToLower(f.Name)] || HasRespellings(Children(f.Type)) {
			return true
		}
		seen[strings.ToLower(f.Name)] = true
	}
	return false
}
