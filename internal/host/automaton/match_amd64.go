//go:build !purego

package automaton

func init() { steps = stepsInRegisters }

// stepsInRegisters checks no index: the table has a column for every class, and only states in its entries.
//
//go:noescape
func stepsInRegisters(table []uint32, classes *[256]uint16, staged *abreast, size int)
