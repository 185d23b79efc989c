package hostmem

import "testing"

func TestBallastLastsOnlyWhileReadsAreBusy(t *testing.T) {
	const allowed = 1 << 20
	var b ballast
	b.due = true // The test ends the periods.
	size := func() int {
		b.mu.Lock()
		defer b.mu.Unlock()
		return len(b.heap)
	}
	if b.add(allowed, allowed); size() != 0 {
		t.Errorf("a small read has %d bytes of ballast", size())
	}
	b.add(1, allowed)
	if b.endPeriod(); size() != allowed {
		t.Errorf("a large read has %d bytes of ballast", size())
	}
	b.add(100, allowed)
	if b.endPeriod(); size() != 0 {
		t.Errorf("after a quiet period there are %d bytes of ballast", size())
	}
}
