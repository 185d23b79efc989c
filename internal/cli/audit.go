package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
)

// audit compares a file's statistics with the records of a read.
type audit struct {
	*prune.Audit
	writer string
}

func (d *decoding) audit(file *io.SectionReader) (*audit, error) {
	f, err := footer.Read(file, file.Size(), limit.Default, nil)
	if err != nil {
		return nil, err
	}
	tree, err := schema.Build(f.Meta, schema.Options{Int96Unit: d.int96, StoredCalendar: d.noRebase})
	if err != nil {
		return nil, err
	}
	if d.noStatistics {
		tree.Fields = nil
	}
	return &audit{prune.NewAudit(f, tree, file), cmp.Or(f.Meta.GetCreatedBy(), "an unnamed writer")}, nil
}

// warnings returns a clause for each kind of finding, which names all columns that have it.
func (a *audit) warnings() (text string) {
	for findings := a.Findings(); len(findings) > 0; {
		first, columns := findings[0], []string{}
		findings = slices.DeleteFunc(findings, func(f prune.Finding) bool {
			same := f.What == first.What && f.Ignored == first.Ignored
			if same {
				columns = append(columns, fmt.Sprintf("%q (row group %d)", f.Column, f.RowGroup))
			}
			return same
		})
		remedy := "a filter can lose rows unless it has --no-statistics"
		if first.Ignored {
			remedy = "pqgpu ignores that, but other readers' filters can lose rows"
		}
		text += fmt.Sprintf("; warning: %s wrote a wrong %s for %s: %s", a.writer, first.What, strings.Join(columns, ", "), remedy)
	}
	return text
}
