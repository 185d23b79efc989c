package variant

// Metadata is the keys of a value's objects:
//
//	| header | count | count + 1 offsets | keys |
type Metadata struct {
	count   int
	offsets numbers
	keys    []byte
}

const version = 1

// EmptyMetadata has no keys.
var EmptyMetadata = []byte{version, 0, 0}

// ParseMetadata checks all but the offsets.
func ParseMetadata(data []byte) (m Metadata, ok bool) {
	if len(data) == 0 || data[0]&0xf != version {
		return m, false
	}
	width := int(data[0]>>6) + 1
	if len(data) < 1+width {
		return m, false
	}
	count := numbers{data[1:], width}.at(0)
	if count == 0 { // Some writers then leave out the one offset.
		return m, true
	}
	start := 1 + (count+2)*width
	if start > len(data) {
		return m, false
	}
	return Metadata{count, numbers{data[1+width:], width}, data[start:]}, true
}

// Len returns how many keys there are.
func (m *Metadata) Len() int { return m.count }

// Key returns the key of a number.
func (m *Metadata) Key(id int) (_ []byte, ok bool) {
	if id >= m.count {
		return nil, false
	}
	from, to := m.offsets.at(id), m.offsets.at(id+1)
	if from > to || to > len(m.keys) {
		return nil, false
	}
	return m.keys[from:to], true
}

// AppendMetadata appends that of some keys, in their order.
func AppendMetadata(out []byte, keys [][]byte) []byte {
	size := 0
	for _, key := range keys {
		size += len(key)
	}
	width, at := widthOf(max(size, len(keys))), 0
	out = appendNumber(append(out, byte(width-1)<<6|version), len(keys), width)
	for _, key := range keys {
		out, at = appendNumber(out, at, width), at+len(key)
	}
	out = appendNumber(out, at, width)
	for _, key := range keys {
		out = append(out, key...)
	}
	return out
}
