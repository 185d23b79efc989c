package variant

// Step leads from an object to one of its fields, or from an array to one of its elements.
type Step struct {
	Key     string
	Index   uint32
	InArray bool
}

// Follow returns the bytes that the value at the end of a path starts, or nil if there is no such value. The
// metadata is needed only once an object is looked into. The keys of an object should be in order, but
// writers disagree on which, so it looks at each.
func Follow(metadata, value []byte, path []Step) (_ []byte, ok bool) {
	for i := range path {
		if len(value) == 0 {
			return nil, false
		}
		step := &path[i]
		if basic := value[0] & 3; basic < anObject || step.InArray != (basic == anArray) {
			return nil, true
		}
		c, ok := containerOf(value)
		member := int(step.Index)
		if ok && !step.InArray {
			var keys Metadata
			if keys, ok = ParseMetadata(metadata); ok {
				member, ok = c.find(&keys, step.Key)
			}
		}
		if !ok || member >= c.count {
			return nil, ok
		}
		value = c.from(member)
	}
	return value, len(value) > 0
}

// find returns the first of an object's fields that has a key, or else their number.
func (c *container) find(m *Metadata, wanted string) (member int, ok bool) {
	for ok = true; ok && member < c.count; member++ {
		var key []byte
		if key, ok = m.Key(c.ids.at(member)); ok && string(key) == wanted {
			break
		}
	}
	return member, ok
}
