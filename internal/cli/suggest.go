package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// suggestion returns a clause that offers the nearest of some names, or "" if none is near.
func suggestion(typed string, names []string) (clause string) {
	const longest = 200 // A distance takes the product of two lengths.
	best := max(len(typed)/3, min(len(typed)-1, 2)) + 1
	for _, name := range names {
		if len(name) > longest || len(typed) > longest {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); distance < best {
			best, clause = distance, fmt.Sprintf(" (did you mean %q?)", name)
		}
	}
	return clause
}

func flagSuggestion(flags *pflag.FlagSet, err error) string {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return ""
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	if group := unknown.GetSpecifiedShortnames(); group != "" { // as in -columns
		return suggestion("--"+group, names)
	}
	return suggestion("--"+unknown.GetSpecifiedName(), names)
}

// paths returns all that --columns takes for some fields.
func paths(all []string, prefix string, fields []arrow.Field) []string {
	for _, f := range fields {
		all = append(all, prefix+f.Name)
		t := schema.Storage(f.Type)
		for t.ID() != arrow.STRUCT && schema.Children(t) != nil {
			t = schema.Storage(schema.Children(t)[0].Type)
		}
		all = paths(all, prefix+f.Name+".", schema.Children(t))
	}
	return all
}
