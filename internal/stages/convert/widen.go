// Package convert holds the stages that change the values of a gathered array. They treat a
// null's slot like any other: it holds zero, which stays zero.
package convert

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

const threads = 256

// Widen writes numbers as a type that holds them exactly.
var Widen = kernel.Stage[WidenJob]{Kernel: "convert_widen", Threads: threads, Host: widen}

// Number says how a value's bytes are read.
type Number uint32

// The kinds of number. Decimals, dates and times are Signed.
const (
	Signed   Number = 0
	Unsigned Number = 1
	Float    Number = 2
)

// WidenJob is slots [From, To). A Float never becomes an integer, and an integer that becomes
// a Float of 4 bytes has fewer bits than its fraction.
type WidenJob struct {
	Src, Out           kernel.Ptr[byte]
	Status             kernel.Ptr[pages.Code] // gets ValueOutOfRange if a result is not exact
	Factor             uint64                 // from an integer to an integer; below 2^63
	From, To           uint64
	SrcWidth, OutWidth uint32 // powers of two up to 32, and OutWidth is at least SrcWidth
	SrcKind, OutKind   Number
	Steps              uint32 // times that the product is multiplied again, by Step
	Divisor            uint32 // unless it is 0, takes the place of the Factor for numbers of 8 bytes
}

// Step is the highest power of ten that is a valid Factor.
const Step = 1_000_000_000_000_000_000

// AppendWiden appends jobs for the slots from job.From to job.To.
func AppendWiden(jobs []WidenJob, job WidenJob) []WidenJob {
	for job.From, job.To = range tiles(job.From, job.To) {
		jobs = append(jobs, job)
	}
	return jobs
}

// tiles cuts some slots, so that a large page fills the device.
func tiles(from, to uint64) func(func(from, to uint64) bool) {
	const tile = 1 << 15
	return func(yield func(from, to uint64) bool) {
		for from < to && yield(from, min(from+tile, to)) {
			from += tile
		}
	}
}

func widen(job *WidenJob) {
	from, to := int(job.SrcWidth), int(job.OutWidth)
	src, out := job.Src.Slice(int(job.To)*from), job.Out.Slice(int(job.To)*to)
	for i := int(job.From); i < int(job.To); i++ {
		value, result := src[i*from:][:from], out[i*to:][:to]
		switch {
		case job.SrcKind == Float:
			store(result, widenFloat(load(value, Unsigned), formatOf(from), formatOf(to)))
		case job.OutKind == Float && to == 4:
			store(result, uint64(math.Float32bits(float32(int64(load(value, job.SrcKind))))))
		case job.OutKind == Float:
			if !toDouble(result, load(value, job.SrcKind), job.SrcKind) {
				kernel.Report(job.Status, pages.ValueOutOfRange)
			}
		case job.Factor == 1 && job.Steps == 0 && to <= 8:
			if !job.toInteger(result, int64(load(value, job.SrcKind))) {
				kernel.Report(job.Status, pages.ValueOutOfRange)
			}
		case !job.scale(result, value):
			kernel.Report(job.Status, pages.ValueOutOfRange)
		}
	}
}

// toInteger reports whether a number has no remainder, and if it loses its unsigned type no top bit.
func (job *WidenJob) toInteger(result []byte, n int64) bool {
	if job.Divisor != 0 {
		store(result, uint64(n/int64(job.Divisor)))
		return n%int64(job.Divisor) == 0
	}
	store(result, uint64(n))
	return job.SrcKind == job.OutKind || n>>(8*job.OutWidth-1) == 0
}

// toDouble reports whether the integer's ones lie within the 53 bits that a double keeps.
func toDouble(result []byte, n uint64, kind Number) bool {
	f, magnitude := float64(n), n
	if kind == Signed && int64(n) < 0 {
		f, magnitude = float64(int64(n)), -n
	}
	store(result, math.Float64bits(f))
	return magnitude>>bits.TrailingZeros64(magnitude)>>53 == 0
}

func (job *WidenJob) scale(result, value []byte) bool {
	fits := multiply(result, value, job.SrcKind, job.Factor)
	for range job.Steps {
		fits = fits && multiply(result, result, Signed, Step)
	}
	return fits
}

// load returns the first eight bytes of a number, which it extends if there are fewer.
func load(value []byte, kind Number) uint64 {
	var n uint64
	switch len(value) {
	case 1:
		n = uint64(value[0])
	case 2:
		n = uint64(binary.LittleEndian.Uint16(value))
	case 4:
		n = uint64(binary.LittleEndian.Uint32(value))
	default:
		return binary.LittleEndian.Uint64(value)
	}
	if spare := 64 - 8*len(value); kind == Signed {
		return uint64(int64(n) << spare >> spare)
	}
	return n
}

// store writes up to eight bytes.
func store(result []byte, n uint64) {
	switch len(result) {
	case 1:
		result[0] = byte(n)
	case 2:
		binary.LittleEndian.PutUint16(result, uint16(n))
	case 4:
		binary.LittleEndian.PutUint32(result, uint32(n))
	default:
		binary.LittleEndian.PutUint64(result, n)
	}
}

// multiply reports whether the product fits in a signed result of four bytes or more. It works
// in two's complement a word at a time, and the word after the result must repeat its sign.
func multiply(result, value []byte, kind Number, factor uint64) bool {
	var word, product, carry uint64
	for at := 0; ; at += 8 {
		if at < len(value) {
			word = load(value[at:], kind)
		} else if word = uint64(int64(word) >> 63); kind == Unsigned {
			word = 0
		}
		high, low := bits.Mul64(word, factor)
		sign := uint64(int64(product) >> 63)
		product, carry = bits.Add64(low, carry, 0)
		if carry += high; at >= len(result) {
			return product == sign
		}
		if store(result[at:], product); len(result) == 4 && int64(product) != int64(int32(product)) {
			return false
		}
	}
}

// format is the bits of a float's exponent and of its fraction.
type format struct{ exponent, fraction int }

func formatOf(width int) format {
	switch width {
	case 2:
		return format{5, 10}
	case 4:
		return format{8, 23}
	}
	return format{11, 52}
}

// widenFloat works on the bits, since processors differ in what they make of a NaN's.
func widenFloat(value uint64, from, to format) uint64 {
	sign, fraction := value>>(from.exponent+from.fraction), value&(1<<from.fraction-1)
	exponent, highest := int(value>>from.fraction)&(1<<from.exponent-1), 1<<from.exponent-1
	switch rebias := 1<<(to.exponent-1) - 1<<(from.exponent-1); {
	case exponent == highest:
		exponent = 1<<to.exponent - 1
	case exponent > 0:
		exponent += rebias
	case fraction > 0: // A subnormal number becomes a normal one.
		shift := from.fraction + 1 - bits.Len64(fraction)
		exponent, fraction = rebias+1-shift, fraction<<shift&(1<<from.fraction-1)
	}
	return (sign<<to.exponent|uint64(exponent))<<to.fraction | fraction<<(to.fraction-from.fraction)
}
