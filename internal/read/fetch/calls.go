package fetch

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// call is one read of a source.
type call struct {
	source       *store.Source
	offset, size int64
	at           int64 // in its area
}

// layOut gives the area's requests their places, and plans the calls. Requests that lie close together
// in a file share calls, and the bytes between them then have a place too.
func (a *area) layOut(early bool) {
	var joined call
	var way tuning.Way
	for _, r := range a.requests {
		gap := r.offset - joined.offset - joined.size
		if r.source() != joined.source || gap < 0 || gap > way.Gap {
			a.addCalls(joined, way.Call)
			if r.source() != joined.source {
				if way = tuning.WayOver(r.source().Link); early {
					way.Call /= 4
				}
			}
			joined = call{source: r.source(), offset: r.offset, at: a.size}
		}
		r.data, joined.size = kernel.Ptr[byte](joined.at+r.offset-joined.offset), r.offset+r.size-joined.offset
	}
	a.addCalls(joined, way.Call)
}

// addCalls cuts some bytes into equal calls of at most a size.
func (a *area) addCalls(all call, most int64) {
	if all.size == 0 {
		return
	}
	for count := (all.size-1)/most + 1; count > 0; count-- {
		next := all
		next.size = (all.size-1)/count + 1
		a.calls, a.size = append(a.calls, next), a.size+next.size
		all.offset, all.at, all.size = all.offset+next.size, all.at+next.size, all.size-next.size
	}
}

// cut divides the calls of an area that has an address among uploads.
func (a *area) cut(f *fetch, device backend.Device, start kernel.Ptr[byte]) (uploads []*upload) {
	requests := a.requests
	for calls := a.calls; len(calls) > 0; {
		u, n := &upload{fetch: f, device: device, at: calls[0].at, dst: start.Add(calls[0].at)}, 0
		for ; n < len(calls) && (n == 0 || u.size+calls[n].size <= backend.StagingSize); n++ {
			u.size, u.mayStall = u.size+calls[n].size, u.mayStall || calls[n].source.Link != nil
		}
		u.calls, calls = calls[:n], calls[n:]
		requests = u.take(requests)
		uploads = append(uploads, u)
	}
	return uploads
}
