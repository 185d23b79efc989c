package dataset

import "math"

// extension is an option that a split's bytes have only if it is in use.
type extension struct {
	used  func(*Split) bool
	write func(*encoder, *Split) // or nil if it has no content
	read  func(*decoder, *Split)
}

// allExtensions is indexed by their tags, which never change.
var allExtensions = []extension{
	flag(func(q *Query) *bool { return &q.NoStatistics }),
	flag(func(q *Query) *bool { return &q.Schema.StoredCalendar }),
	{
		used:  func(s *Split) bool { return s.query.Limit != math.MaxInt64 },
		write: func(e *encoder, s *Split) { e.number(s.query.Limit) },
		read:  func(d *decoder, s *Split) { s.query.Limit = d.number(math.MaxInt64) },
	},
	{used: func(s *Split) bool {
		return len(s.files) > 0 && len(s.files[0].ranges) > 0 && s.files[0].ranges[0].indices != nil
	}, write: writeIndices, read: readIndices},
	flag(func(q *Query) *bool { return &q.Views }),
}

// writeIndices writes a list for each range, of how many rows are passed over before each of its own.
func writeIndices(e *encoder, s *Split) {
	for _, f := range s.files {
		for _, r := range f.ranges {
			e.count(len(r.indices))
			next := r.from
			for _, row := range r.indices {
				e.number(row - next)
				next = row + 1
			}
		}
	}
}

func readIndices(d *decoder, s *Split) {
	for _, f := range s.files {
		for i := range f.ranges {
			r := &f.ranges[i]
			r.indices = nil
			for n, next := d.count(), r.from; n > 0 && d.err == nil; n-- {
				if next >= r.to {
					d.fail(errDamagedSplit)
				}
				next += d.number(r.to-next-1) + 1
				r.indices = append(r.indices, next-1)
			}
			if r.indices == nil {
				d.fail(errDamagedSplit)
			}
		}
	}
}

func flag(field func(*Query) *bool) extension {
	return extension{
		used: func(s *Split) bool { return *field(&s.query) },
		read: func(_ *decoder, s *Split) { *field(&s.query) = true },
	}
}

// extensions returns the tags of those that the split uses.
func (s *Split) extensions() (tags []int) {
	for tag, x := range allExtensions {
		if x.used(s) {
			tags = append(tags, tag)
		}
	}
	return tags
}
