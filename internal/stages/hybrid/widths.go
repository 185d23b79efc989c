package hybrid

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// This file holds the CPU's fast paths, which take eight values at a time. Their
// type parameter is such a group, as an array of as many bytes as a value has
// bits, so that each width is compiled with constant shifts and masks.

const (
	groupReach      = 32        // past the last load of the widest group
	longestShortRun = 0x7f >> 1 // the values or groups of a run whose header is one byte
)

// groupUnpackers has a function for each width that dictionaries usually need.
var groupUnpackers = [...]func(out []uint32, bits []byte) (done int, highest uint32){
	unpackGroups[[0]byte], unpackGroups[[1]byte], unpackGroups[[2]byte], unpackGroups[[3]byte],
	unpackGroups[[4]byte], unpackGroups[[5]byte], unpackGroups[[6]byte], unpackGroups[[7]byte],
	unpackGroups[[8]byte], unpackGroups[[9]byte], unpackGroups[[10]byte], unpackGroups[[11]byte],
	unpackGroups[[12]byte], unpackGroups[[13]byte], unpackGroups[[14]byte], unpackGroups[[15]byte],
	unpackGroups[[16]byte], unpackGroups[[17]byte], unpackGroups[[18]byte], unpackGroups[[19]byte],
	unpackGroups[[20]byte], unpackGroups[[21]byte], unpackGroups[[22]byte], unpackGroups[[23]byte],
}

// unpackGroups unpacks whole groups until out or bits is nearly used up.
func unpackGroups[Group any](out []uint32, bits []byte) (done int, highest uint32) {
	width := uint(unsafe.Sizeof(*new(Group)))
	for ; done+8 <= len(out) && len(bits) > groupReach; done, bits = done+8, bits[width:] {
		group, to := (*[groupReach]byte)(bits), (*[8]uint32)(out[done:done+8])
		two := func(i uint) uint32 {
			word := binary.LittleEndian.Uint64(group[i*width/8:]) >> (i * width % 8)
			a, b := uint32(word)&(1<<width-1), uint32(word>>width)&(1<<width-1)
			to[i], to[i+1] = a, b
			return max(a, b)
		}
		highest = max(two(0), two(2), two(4), two(6), highest)
	}
	return done, highest
}

// shortRunDecoders has a function for each width of levels, up to a maximum level of 15.
var shortRunDecoders = [...]func(out, data []byte, limit uint32) (done, used int){
	1: decodeShortRuns[[1]byte], 2: decodeShortRuns[[2]byte], 3: decodeShortRuns[[3]byte], 4: decodeShortRuns[[4]byte],
}

// decodeShortRuns decodes levels while their runs have a header of one byte, as
// most do in a list column. It stops before a run that is near either end or has
// a level above limit, and may have scribbled on the rest of out.
func decodeShortRuns[Group any](out, data []byte, limit uint32) (done, used int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	width := int(unsafe.Sizeof(*new(Group)))
	lift := ones * uint64(0x7f-limit) // carries a level above limit into its top bit
	for done+8*longestShortRun <= len(out) && used+1+4*longestShortRun <= len(data) {
		from, to := (*[1 + 4*longestShortRun]byte)(data[used:]), (*[8 * longestShortRun]byte)(out[done:])
		header, length := from[0], int(from[0]>>1)
		if length > longestShortRun {
			break
		}
		if header&1 == 0 {
			if uint32(from[1]) > limit {
				break
			}
			fill64((*[64]byte)(to[:]), ones*uint64(from[1]))
			done, used = done+length, used+2
			continue
		}
		var lifted uint64
		for i := range length {
			levels := spread(binary.LittleEndian.Uint32(from[1+i*width:]), uint(width))
			binary.LittleEndian.PutUint64(to[8*i:], levels)
			lifted |= levels + lift
		}
		if lifted&tops != 0 {
			break
		}
		done, used = done+8*length, used+1+length*width
	}
	return done, used
}

// spread gives a byte to each of eight values of at most 4 bits, by moving every
// other four, then two, then one of them up.
func spread(group uint32, width uint) uint64 {
	x := uint64(group) & (1<<(8*width) - 1)
	x = (x | x<<(32-4*width)) & ((1<<(4*width) - 1) * 0x0000000100000001)
	x = (x | x<<(16-2*width)) & ((1<<(2*width) - 1) * 0x0001000100010001)
	return (x | x<<(8-width)) & ((1<<width - 1) * 0x0101010101010101)
}

// fill64 has no loop, since the end of one would be mispredicted.
func fill64(out *[64]byte, word uint64) {
	binary.LittleEndian.PutUint64(out[0:], word)
	binary.LittleEndian.PutUint64(out[8:], word)
	binary.LittleEndian.PutUint64(out[16:], word)
	binary.LittleEndian.PutUint64(out[24:], word)
	binary.LittleEndian.PutUint64(out[32:], word)
	binary.LittleEndian.PutUint64(out[40:], word)
	binary.LittleEndian.PutUint64(out[48:], word)
	binary.LittleEndian.PutUint64(out[56:], word)
}

// shortIndexDecoders has repeatShort for each width, or with vector instructions a function that takes packed runs too.
var shortIndexDecoders = slices.Repeat([]func([]uint32, []byte, uint) (done, used int, highest uint32){repeatShort}, maxWidth+1)

// repeatShort decodes indices while their runs repeat one and have a header of one byte. It stops before
// a run that is empty or near either end, and may have scribbled on the rest of out.
func repeatShort(out []uint32, data []byte, width uint) (done, used int, highest uint32) {
	size := int(width+7) / 8
	for used+5 <= len(data) && data[used]&0x81 == 0 && data[used] != 0 && done+longestShortRun < len(out) {
		count, value := int(data[used]>>1), binary.LittleEndian.Uint32(data[used+1:])&(1<<(8*size)-1)
		to, pair := kernel.Bytes(out[done:][:longestShortRun+1]), uint64(value)*(1<<32+1)
		fill64((*[64]byte)(to), pair)
		for at := 64; at < 4*count; at += 64 {
			fill64((*[64]byte)(to[at:]), pair)
		}
		done, used, highest = done+count, used+1+size, max(highest, value)
	}
	return done, used, highest
}
