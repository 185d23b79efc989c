package fetch

// A request to an object store takes tens of milliseconds before its first byte, and
// then brings about 100 MB/s. So each piece is one large request, and many run at once.
const (
	requestSize = 8 << 20
	// requestGap is the most that is read and dropped to save a request. It takes about
	// a millisecond.
	requestGap = 128 << 10
)

// request returns how many of the spans' next bytes one request can bring.
func (c *cutter) request() (size int64) {
	first := c.spans[0]
	start := first.Offset + c.used
	end := start
	for i, span := range c.spans {
		from := span.Offset
		if i == 0 {
			from = start
		}
		if span.Size == 0 && size == 0 {
			return (&cutter{spans: c.spans[1:]}).request()
		}
		if span.Source != first.Source || from < end || from > end+requestGap || from >= start+requestSize {
			break
		}
		end = min(span.Offset+span.Size, start+requestSize)
		size += end - from
	}
	return size
}

// request fills the share with one call, and drops what lies between its parts.
func (s share) request(data []byte) error {
	first, last := s.parts[0], s.parts[len(s.parts)-1]
	source, all := first.span.Source, data
	gaps := last.offset + last.size - first.offset - int64(len(data))
	if gaps > 0 {
		all = make([]byte, int64(len(data))+gaps)
	}
	if err := source.Read(s.fetch.ctx, all, first.offset); err != nil || gaps == 0 {
		return source.Blame(err)
	}
	for _, part := range s.parts {
		data = data[copy(data, all[part.offset-first.offset:][:part.size]):]
	}
	s.fetch.gaps.Add(gaps)
	return nil
}
