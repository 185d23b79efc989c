package schedule

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestOnlyTheUrgentGroupGoesOverItsCeiling(t *testing.T) {
	memory := &accountant{Budget: NewBudget(unlimited)}
	first, second := &account{accountant: memory, ceiling: 500}, &account{accountant: memory, ceiling: 500, order: 1}
	if !second.tryReserve(500) || first.tryReserve(1) {
		t.Fatalf("%d bytes are in use", memory.used)
	}
	if first.setUrgent(true); !first.tryReserve(300) {
		t.Fatal("the urgent group must wait")
	}
	first.Allocated(100)
	second.Allocated(600)
	first.unreserve()
	if first.Freed(100); memory.used != 600 {
		t.Errorf("%d bytes are in use, want 600", memory.used)
	}
}

func TestAnEarlierGroupIsServedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := &accountant{Budget: NewBudget(unlimited)}
		first, second := &account{accountant: memory, ceiling: 500}, &account{accountant: memory, ceiling: 500, order: 1}
		second.Allocated(400)
		served := make(chan error)
		go func() { served <- first.reserve(t.Context(), 500) }()
		synctest.Wait()
		if second.tryReserve(1) {
			t.Error("a later group overtakes one that waits")
		}
		if second.Freed(400); <-served != nil {
			t.Error("the earlier group is not served")
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() { served <- second.reserve(ctx, 1) }()
		if cancel(); !errors.Is(<-served, context.Canceled) || len(memory.waiting) > 0 {
			t.Error("a wait outlasts its context")
		}
	})
}
