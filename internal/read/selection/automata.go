package selection

import (
	"sync"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/host/automaton"
	"github.com/pqgpu/parquet-gpu/internal/stages/search"
)

// automata is those of a filter. They may take megabytes, so each device gets them once for all batches.
type automata struct {
	all     []*automaton.Automaton
	waiting atomic.Int64 // their size, until a device has them

	mu       sync.Mutex
	uploaded map[backend.Device]map[*automaton.Automaton]search.Automaton
	blocks   []*backend.Block
}

func (a *automata) add(one *automaton.Automaton) {
	a.all = append(a.all, one)
	a.waiting.Add(one.Size())
}

func (a *automata) toUpload() int64 { return a.waiting.Load() }

// on returns them as they are on a queue's device.
func (a *automata) on(q backend.Queue) (map[*automaton.Automaton]search.Automaton, error) {
	if a.all == nil {
		return nil, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.uploaded[q.Device()]; known != nil {
		return known, nil
	}
	uploaded := map[*automaton.Automaton]search.Automaton{}
	for _, one := range a.all {
		on, block, err := search.Upload(q, one)
		if err != nil {
			return nil, err
		}
		uploaded[one], a.blocks = on, append(a.blocks, block)
	}
	if a.waiting.Store(0); a.uploaded == nil {
		a.uploaded = map[backend.Device]map[*automaton.Automaton]search.Automaton{}
	}
	a.uploaded[q.Device()] = uploaded
	return uploaded, nil
}

func (a *automata) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, block := range a.blocks {
		block.Release()
	}
	a.blocks, a.uploaded = nil, nil
}
