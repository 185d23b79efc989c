package gather

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// arrowView returns the view that arrow-go makes of an entry, in a page whose data starts at 1,000.
func (p page) arrowView(entry int, offsets []uint32, gap uint32, buffer int32) View {
	views := make([]arrow.ViewHeader, 1)
	if views[0].SetBytes(p.entries[entry]); !views[0].IsInline() {
		views[0].SetIndexOffset(buffer, int32(1000+offsets[entry]+uint32(entry+1)*gap))
	}
	return kernel.As[View](kernel.Bytes(views))[0]
}

func TestViewsAreArrowsBeforeAndAfterAJoin(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(8, 8))
		for i, p := range slices.Concat(parts, longParts) {
			for _, dictionary := range []int{0, 20} {
				span, values, end := p.put(r, random)
				text, gap := spreads[1].page(random, end, dictionary), uint32(i%2*4)
				offsets := page{entries: text.entries}.sums(len(text.entries), 0)
				want := kernel.As[View](filler((p.first + p.slots + 1) * ViewSize))
				job := ViewsJob{Source: text.put(r, storage{gap: gap, base: nearWrap}, i%16), Span: span, Out: kerneltest.Put(r, want...), Buffer: 2, Start: 1000}
				backend.Run(r, Views, AppendViews(nil, job))
				joined, wantJoined := kerneltest.Alloc[View](r, p.slots), make([]View, p.slots)
				backend.Run(r, JoinViews, AppendJoinViews(nil, joined, job.Out.Add(int64(p.first)), int64(p.slots), 3))
				for slot, value := range values {
					if want[p.first+slot] = (View{}); value >= 0 {
						want[p.first+slot] = text.arrowView(text.entry(value), offsets, gap, 2)
						wantJoined[slot] = text.arrowView(text.entry(value), offsets, gap, 5)
					}
				}
				if !slices.Equal(kerneltest.Get(r, job.Out, len(want)), want) || !slices.Equal(kerneltest.Get(r, joined, p.slots), wantJoined) {
					t.Errorf("%+v with a dictionary of %d: the views differ", p, dictionary)
				}
			}
		}
	})
}
