package gather

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/pqgpu/parquet-gpu/pages"
)

// decimal writes a two's-complement integer of any size as a little-endian one
// that fills out.
func decimal(out, value []byte, order Conversion) pages.Code {
	size := len(value)
	if size == 0 {
		return pages.BadValueSize
	}
	if size <= 8 && len(out) >= 16 && cap(value) >= 8 { // the usual case, in two stores
		spare := uint(64-8*size) % 64
		low := int64(binary.BigEndian.Uint64(value[:8])) >> spare
		if order == LittleEndian {
			low = int64(binary.LittleEndian.Uint64(value[:8])) << spare >> spare
		}
		binary.LittleEndian.PutUint64(out, uint64(low))
		for high := out[8:]; len(high) >= 8; high = high[8:] {
			binary.LittleEndian.PutUint64(high, uint64(low>>63))
		}
		return pages.OK
	}

	digit := func(i int) byte { // counts from the lowest
		if order == BigEndian {
			return value[size-1-i]
		}
		return value[i]
	}
	sign := byte(int8(digit(min(size, len(out))-1)) >> 7)
	for i := range out {
		if out[i] = sign; i < size {
			out[i] = digit(i)
		}
	}
	for i := len(out); i < size; i++ {
		if digit(i) != sign {
			return pages.ValueOutOfRange
		}
	}
	return pages.OK
}

const (
	nanosPerDay = 86_400_000_000_000
	julianEpoch = 2_440_588 // 1970-01-01

	// Spark adds the epoch in 64-bit microseconds, so its latest dates wrap round
	// to Julian days that are too early for that type. Such a day is moved forward
	// by 2^64 microseconds, which is wrapDays and wrapNanos.
	earliestMicrosDay = -106_751_991
	wrapDays          = 213_503_982
	wrapNanos         = 28_909_551_616_000
)

// splitInt96 turns an INT96, which is nanoseconds and then a Julian day, into days since 1970
// and the nanoseconds after them, which are not negative.
func splitInt96(value []byte) (days, nanos int64) {
	nanos = int64(binary.LittleEndian.Uint64(value))
	julian := int64(int32(binary.LittleEndian.Uint32(value[8:])))
	days = julian - julianEpoch + nanos/nanosPerDay
	nanos %= nanosPerDay
	if julian >= earliestMicrosDay && julian-julianEpoch < earliestMicrosDay {
		days, nanos = days+wrapDays, nanos+wrapNanos
	}
	if nanos < 0 {
		days, nanos = days-1, nanos+nanosPerDay
	}
	return days, nanos
}

// timestamp returns the whole units since 1970, and reports whether they fit.
func timestamp(days, nanos, unit int64) (int64, bool) {
	perDay := nanosPerDay / unit
	last := math.MaxInt64 / perDay
	units := days*perDay + nanos/unit // On the first and last days, a wrap changes the sign.
	return units, days >= -last-1 && days <= last && (units < 0) == (days < 0)
}

// wideTimestamp returns the nanoseconds since 1970 in 128 bits, low word first. They always fit.
func wideTimestamp(days, nanos int64) [2]uint64 {
	high, low := bits.Mul64(uint64(days), nanosPerDay)
	if days < 0 { // The unsigned product is too large by 2^64 times the other factor.
		high -= nanosPerDay
	}
	low, carry := bits.Add64(low, uint64(nanos), 0)
	return [2]uint64{low, high + carry}
}
