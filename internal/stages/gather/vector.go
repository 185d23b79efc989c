package gather

// vector has the CPU's fast paths that need vector instructions. Each takes whole groups of values, and
// returns how many values it is done with. The plain loop after it does the rest, or all where there is none.
var vector = struct {
	// lookUp copies the low width bytes, 2 or 4, of some 4-byte entries.
	lookUp func(out []byte, entries, indices []uint32, width int) (done int)
	// spread moves 4-byte values, which end at count, to the slots that have a bit, last first. It
	// leaves some slots at the start, and returns how many of those there are and of their values.
	spread func(slots []uint32, present []byte, count int) (left, values int)
	// add adds a number to each offset.
	add func(out, offsets []uint32, number uint32) (done int)
}{
	lookUp: func([]byte, []uint32, []uint32, int) int { return 0 },
	spread: func(slots []uint32, _ []byte, count int) (int, int) { return len(slots), count },
	add:    func(_, _ []uint32, _ uint32) int { return 0 },
}
