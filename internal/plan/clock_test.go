package plan

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACallerJoinsTheWaitOfWorkThatRunsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Clock
		c.Start(time.Now())
		for i, change := range []func(){
			func() { c.Set(ForCaller) },
			func() { c.Blame(ForStore) },
			c.Await,
			func() { c.Blame(ForDevice) },
			func() { c.Set(ForCaller) },
			c.Await,
		} {
			change()
			time.Sleep(1 << i)
		}
		if got, want := c.Spent(), [...]time.Duration{ForStore: 4, ForDevice: 8 + 32, ForCaller: 1 + 2 + 16, Ended: 0}; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
