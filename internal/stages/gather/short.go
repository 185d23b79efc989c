package gather

import "unsafe"

// This file holds the CPU's fast paths for short values. They move a fixed number
// of bytes whatever a value's length, so they make no call and mispredict no
// branch, and they stop at a value that is too long or too near a buffer's end.

// stretch is the most that is read or written for one string, in register-sized moves.
type stretch [stretchSize / moveSize][moveSize]byte

const (
	moveSize    = 16
	shortReach  = moveSize
	middleReach = 3 * moveSize
	stretchSize = 6 * moveSize
)

// stretchAt returns the stretch at a place that the caller has checked. Slicing
// would check it twice more, and leave the loops short of registers.
func stretchAt(data []byte, at uint) *stretch {
	return (*stretch)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at))
}

// move copies reach bytes. The compiler would not unroll a loop, and would call
// memmove for a larger assignment.
func (w *stretch) move(from *stretch, reach uint) {
	w[0] = from[0]
	if reach > shortReach {
		w[1] = from[1]
		w[2] = from[2]
		if reach > middleReach {
			w[3] = from[3]
			w[4] = from[4]
			w[5] = from[5]
		}
	}
}

// pad copies a dictionary that is small, and much used, to where none of its
// entries is near the end.
func (s *source) pad() {
	if size := len(s.data); size <= min(len(s.indices), 8*stretchSize) {
		s.data = append(s.data[:size:size], make([]byte, stretchSize)...)
	}
}

// reach returns how many bytes to move for each string so that few are longer.
func (s *Strings) reach() uint {
	switch usual := uint64(s.Size) * 3 / 2 / uint64(s.Count); {
	case usual <= shortReach:
		return shortReach
	case usual <= middleReach:
		return middleReach
	}
	return stretchSize
}

// copyShort copies strings from the i-th on, and returns the next one and the rest of out.
func (s *source) copyShort(out []byte, i int, reach uint) (next int, rest []byte) {
	var values int
	var bytes uint
	if e := s.first + i; s.indices == nil {
		values, bytes = vector.copyInOrder(out, s.data[s.start(e):], s.offsets[e:], uint(s.gap), reach)
	} else {
		values, bytes = vector.copyIndexed(out, s.data, s.offsets, s.indices[i:], s.base, uint(s.gap), reach)
	}
	return i + values, out[bytes:]
}

func copyInOrder(out, data []byte, offsets []uint32, gap, reach uint) (values int, bytes uint) {
	at := uint(0)
	for i := 1; i < len(offsets); i++ {
		length := uint(offsets[i] - offsets[i-1])
		if length > reach || at+stretchSize > uint(len(data)) || bytes+stretchSize > uint(len(out)) {
			return i - 1, bytes
		}
		stretchAt(out, bytes).move(stretchAt(data, at), reach)
		at, bytes = at+length+gap, bytes+length
	}
	return len(offsets) - 1, bytes
}

func copyIndexed(out, data []byte, offsets, indices []uint32, base uint32, gap, reach uint) (values int, bytes uint) {
	for i, index := range indices {
		end, start := offsets[uint(index)+1], offsets[index]
		length, at := uint(end-start), uint(start-base)+(uint(index)+1)*gap
		if length > reach || at+stretchSize > uint(len(data)) || bytes+stretchSize > uint(len(out)) {
			return i, bytes
		}
		stretchAt(out, bytes).move(stretchAt(data, at), reach)
		bytes += length
	}
	return len(indices), bytes
}
