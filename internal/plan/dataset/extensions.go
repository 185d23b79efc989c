package dataset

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
