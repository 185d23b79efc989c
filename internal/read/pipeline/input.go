package pipeline

import (
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
)

// Input is one file of a read. Files of one schema should share their Tree.
type Input struct {
	Source *fetch.Source
	Footer *footer.File
	Tree   *schema.Tree
	Target *assemble.Target // or nil if batches have the tree's schema
}

// Range is rows [From, To) of a row group.
type Range struct {
	RowGroup int
	From, To int64
	Input    *Input // or nil for the Config's own file
	// Parts has, for each leaf, the pages that hold the rows. Without it, or where
	// a part is nil, the chunk is read from its start.
	Parts []*Part
}

// ruleTable is the rules of all leaves of some trees, as one table for the device.
type ruleTable struct {
	rules []nesting.Rule
	first map[*schema.Tree][]int64 // for each leaf
}

func (t *ruleTable) add(tree *schema.Tree) {
	if _, ok := t.first[tree]; ok {
		return
	}
	first := make([]int64, len(tree.Leaves))
	for i, leaf := range tree.Leaves {
		first[i] = int64(len(t.rules))
		t.rules = append(t.rules, nesting.Rules(leaf)...)
	}
	t.first[tree] = first
}
