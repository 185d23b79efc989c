package schedule

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// pageGroup is the rows that one goroutine takes from the file to batches: several whole
// ranges of the plan, or some rows of one.
//
// It usually fetches once, measures once and emits once. It repeats those steps if a guess at
// where its rows end fell short, or if its pages or batches are larger than the footer said.
type pageGroup struct {
	*sharedState
	slices     []slice // those not yet finished
	following  int64   // the stored bytes of the groups after it
	rowsBefore int64   // in the read's outputs before its next, or unknown
	sizes      sizes
	batchSize  int64
	account    account
	results    results
	awaited    bool // the caller has had to wait for it; the reorder buffer's lock guards that too

	requested bool           // the group has made its first request
	ready     []*decode.Rows // of the first slices
}

const unknown = -1

// sharedState is what the page groups of one range have in common. Its lock guards their rowRanges.
type sharedState struct {
	monitor
	device backend.Device
	arena  measure.Arena
	err    error // has left claimed pages unmeasured
}

// slice is rows [from, to) of a range, of which those before goal are to be decoded next.
type slice struct {
	*rowRange
	from, goal, to int64
}
