package gather

// vector has the CPU's fast paths that need vector instructions, or prefetching. Each returns how many
// values it is done with. The plain loop after it does the rest, or all where there is none.
var vector = struct {
	// lookUp copies 8-byte entries if the width is 8, and otherwise the low 1, 2 or 4 bytes of 4-byte ones.
	lookUp func(out, entries []byte, indices []uint32, width int) (done int)
	// spread moves 4-byte values, which end at count, to the slots that have a bit, last first. It
	// leaves some slots at the start, and returns how many of those there are and of their values.
	spread func(slots []uint32, present []byte, count int) (left, values int)
	// add adds a number to each offset.
	add func(out, offsets []uint32, number uint32) (done int)
	// These copy strings like the functions of the same names, but need not stop at one that is longer than reach.
	copyInOrder func(out, data []byte, offsets []uint32, gap, reach uint) (values int, bytes uint)
	copyIndexed func(out, data []byte, offsets, indices []uint32, base uint32, gap, reach uint) (values int, bytes uint)
}{
	lookUp:      func(_, _ []byte, _ []uint32, _ int) int { return 0 },
	spread:      func(slots []uint32, _ []byte, count int) (int, int) { return len(slots), count },
	add:         func(_, _ []uint32, _ uint32) int { return 0 },
	copyInOrder: copyInOrder,
	copyIndexed: copyIndexed,
}
