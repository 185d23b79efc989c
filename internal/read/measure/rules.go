package measure

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
)

// Rules is the nesting rules of some leaves, as one table for a launch. Add the leaves,
// Reserve, commit the plan, and Write.
type Rules struct {
	table []nesting.Rule
	first map[*schema.Leaf]int64
	at    kernel.Ptr[nesting.Rule]
}

// Add adds a leaf's rules, unless they are there.
func (r *Rules) Add(leaf *schema.Leaf) {
	if _, ok := r.first[leaf]; ok {
		return
	}
	if r.first == nil {
		r.first = map[*schema.Leaf]int64{}
	}
	r.first[leaf], r.table = int64(len(r.table)), append(r.table, nesting.Rules(leaf)...)
}

// Reserve plans the table's memory.
func (r *Rules) Reserve(plan *backend.Plan) {
	if r.table != nil {
		backend.Reserve(plan, &r.at, int64(len(r.table)))
	}
}

// Write queues the table's upload.
func (r *Rules) Write(q backend.Queue) { backend.Write(q, r.at, r.table) }

// Of returns where a leaf's rules are on the device.
func (r *Rules) Of(leaf *schema.Leaf) kernel.Ptr[nesting.Rule] { return r.at.Add(r.first[leaf]) }
