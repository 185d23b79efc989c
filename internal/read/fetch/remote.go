package fetch

// A request to an object store takes tens of milliseconds before its first byte, and
// then brings about 100 MB/s. So each upload is one large request, and many run at once.
const (
	requestSize = 8 << 20
	// requestGap is the most that is read and dropped to save a request. It takes about
	// a millisecond.
	requestGap = 128 << 10
)

// requestOf returns how many of some spans' bytes one request can bring, after the first few.
func requestOf(spans []*Span, skipped int64) (size int64) {
	start := spans[0].offset + skipped
	end := start
	for i, span := range spans {
		from := span.offset
		if i == 0 {
			from = start
		}
		if span.source() != spans[0].source() || from < end || from > end+requestGap || from >= start+requestSize {
			break
		}
		end = min(span.offset+span.Size, start+requestSize)
		size += end - from
	}
	return size
}

// request fills the upload with one call, and drops what lies between its segments.
func (u *upload) request() error {
	first, last := &u.segments[0], &u.segments[len(u.segments)-1]
	source, data := first.span.source(), u.staging.Bytes()
	all := data
	if size := last.offset + last.size - first.offset; size > u.size {
		all = make([]byte, size)
	}
	if err := source.Read(u.fetch.ctx, all, first.offset); err != nil {
		return source.Blame(err)
	}
	for i := 0; len(all) > len(data) && i < len(u.segments); i++ {
		s := &u.segments[i]
		copy(data[s.at:], all[s.offset-first.offset:][:s.size])
	}
	u.fetch.bytes.Add(int64(len(all)))
	return nil
}
