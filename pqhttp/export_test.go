package pqhttp

import (
	"time"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Impatient makes a store from New hardly pause, and soon take a request to have stalled.
func Impatient(s pqgpu.Store, stall time.Duration) pqgpu.Store {
	policy := &s.(*store).client.Retry
	policy.FirstPause, policy.Stall = time.Millisecond, stall
	return s
}
