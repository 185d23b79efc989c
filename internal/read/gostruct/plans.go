package gostruct

import (
	"reflect"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// Plans keeps those that are not in use, for the next read of one source into the same type.
type Plans struct{ pools sync.Map }

func (p *Plans) pool(t reflect.Type) *sync.Pool {
	pool, ok := p.pools.Load(t)
	if !ok {
		pool, _ = p.pools.LoadOrStore(t, new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

// Take returns a plan for that very schema, or nil.
func Take[T any](from *Plans, s *arrow.Schema) *Plan[T] {
	if p, _ := from.pool(reflect.TypeFor[T]()).Get().(*Plan[T]); p != nil && p.schema == s {
		return p
	}
	return nil
}

// Return ends the use of the plan.
func (p *Plan[T]) Return(to *Plans) {
	clear(p.rows)
	p.done = 0
	to.pool(reflect.TypeFor[T]()).Put(p)
}
