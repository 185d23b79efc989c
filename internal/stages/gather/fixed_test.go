package gather

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// cast is a conversion from values of one size, or of any if that is 0, to another.
type cast struct {
	conversion Conversion
	from, to   int
	parameter  uint32
}

func (c cast) String() string {
	return fmt.Sprintf("conversion %d of %d to %d bytes", c.conversion, c.from, c.to)
}

func reversed(data []byte) []byte {
	data = slices.Clone(data)
	slices.Reverse(data)
	return data
}

// signed reads a big-endian two's-complement integer.
func signed(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// literal converts a value in integers that cannot overflow.
func (c cast) literal(value []byte, entry int) ([]byte, pages.Code) {
	var n *big.Int
	switch {
	case c.conversion == Copy:
		return value[:c.to], pages.OK
	case c.conversion == Index:
		return binary.LittleEndian.AppendUint32(nil, uint32(entry)+c.parameter), pages.OK
	case len(value) == 0:
		return nil, pages.BadValueSize
	case c.conversion == BigEndian:
		n = signed(value)
	case c.conversion == LittleEndian:
		n = signed(reversed(value))
	default:
		n = signed(reversed(value[8:]))
		n.Sub(n, big.NewInt(2440588)).Mul(n, big.NewInt(86400e9)).Add(n, signed(reversed(value[:8])))
		if _, rest := n.DivMod(n, big.NewInt(int64(c.parameter)), new(big.Int)); c.conversion == WholeInt96 && rest.Sign() != 0 {
			return nil, pages.ValueOutOfRange
		}
	}
	out := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*c.to))).FillBytes(make([]byte, c.to))
	if signed(out).Cmp(n) != 0 {
		return nil, pages.ValueOutOfRange
	}
	return reversed(out), pages.OK
}

func int96(day int32, nanos int64) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(nanos)), uint32(day))
}

// sound returns a stored value that fits.
func (c cast) sound(r *rand.Rand) []byte {
	size := c.from
	switch {
	case c.conversion == WholeInt96:
		return int96(2440588+r.Int32N(200_000)-100_000, (r.Int64N(3*86400)-86400)*1e9)
	case c.conversion == WideInt96:
		return int96(r.Int32N(200_000_000)-100_000_000, int64(r.Uint64()))
	case c.conversion == Int96:
		return int96(2440588+r.Int32N(200_000)-100_000, r.Int64N(3*86400e9)-86400e9)
	case c.conversion == Copy, c.conversion == Index:
		return noise(r, size)
	case size == 0:
		size = 1 + r.IntN(c.to+2)
	}
	value := noise(r, min(size, c.to))
	value = append(value, bytes.Repeat([]byte{byte(int8(value[len(value)-1]) >> 7)}, size-len(value))...)
	if c.conversion == BigEndian {
		return reversed(value)
	}
	return value
}

func (c cast) job(r *kerneltest.Rig, p page, span Span, skew int) FixedJob {
	s := storage{width: c.from}
	if c.from == 0 {
		s.gap, s.base = uint32(skew%2*4), uint32(skew%3)*(1<<32-9)
	}
	return FixedJob{
		Source: p.put(r, s, skew), Span: span, Out: kerneltest.Put(r, filler((int(span.To)+1)*c.to)...),
		Status: kerneltest.Zeros[pages.Code](r, 1), Width: uint32(c.to), Conversion: c.conversion, Parameter: c.parameter,
	}
}

// check converts a page's values to their slots, and compares bytes and code.
func (c cast) check(t *testing.T, r *kerneltest.Rig, p page, span Span, values []int, skew int) (code pages.Code) {
	t.Helper()
	job := c.job(r, p, span, skew)
	backend.Run(r, Fixed, AppendFixed(nil, job))
	want := filler(int(span.First) * c.to)
	for _, i := range values {
		out, fault := make([]byte, c.to), pages.OK
		if i >= 0 {
			out, fault = c.literal(p.value(i), p.entry(i))
		}
		want, code = append(want, out...), max(code, fault)
	}
	want = append(want, filler(c.to)...)
	if got := kerneltest.Get(r, job.Status, 1)[0]; got != code {
		t.Errorf("%v, %+v: got %v, want %v", c, span, got, code)
	} else if code == pages.OK && !bytes.Equal(kerneltest.Get(r, job.Out, len(want)), want) {
		t.Errorf("%v, %+v, skew %d, dictionary %t: the bytes differ", c, span, skew, p.indices != nil)
	}
	r.Free()
	return code
}

func allCasts() []cast {
	casts := []cast{{Copy, 4, 1, 0}, {Copy, 4, 2, 0}, {Index, 4, 4, 1<<32 - 2}, {Index, 4, 4, 7}}
	for _, width := range []int{1, 2, 3, 4, 8, 12, 16, 32, 100} {
		casts = append(casts, cast{Copy, width, width, 0})
	}
	for _, unit := range []uint32{1, 1e3, 1e6, 1e9} {
		casts = append(casts, cast{Int96, 12, 8, unit}, cast{WholeInt96, 12, 8, unit})
	}
	casts = append(casts, cast{WideInt96, 12, 16, 1})
	for _, to := range []int{4, 8, 16, 32} {
		casts = append(casts, cast{LittleEndian, 4, to, 0}, cast{LittleEndian, 8, to, 0})
		for _, from := range []int{0, 1, 5, 8, 9, 16, 33} {
			casts = append(casts, cast{BigEndian, from, to, 0})
		}
	}
	return casts
}

func TestFixedInEveryConversionWithNullsAndDictionaries(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random, skew := rand.New(rand.NewPCG(1, 1)), 0
		run := func(c cast, p part) {
			span, values, end := p.put(r, random)
			skew++
			c.check(t, r, newPage(random, end, random.IntN(2)*50, func() []byte { return c.sound(random) }), span, values, skew%17)
		}
		for _, c := range allCasts() {
			for _, p := range parts {
				run(c, p)
			}
		}
		for _, c := range []cast{{Copy, 4, 4, 0}, {Copy, 8, 8, 0}, {Copy, 3, 3, 0}, {BigEndian, 5, 16, 0}} {
			for _, p := range longParts {
				run(c, p)
			}
		}
	})
}

func TestFixedFindsOneValueThatDoesNotFit(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		random, seen := rand.New(rand.NewPCG(2, 2)), map[pages.Code]bool{}
		for _, c := range slices.Repeat(allCasts(), 3) {
			span, values, end := part{5, 70, 2, 0.1}.put(r, random)
			p := newPage(random, end, 0, func() []byte { return c.sound(random) })
			switch at := random.IntN(end); {
			case c.conversion == WholeInt96:
				p.entries[at][0] ^= 1
			case c.conversion == WideInt96: // Every value is sound.
			case c.conversion == Int96:
				p.entries[at] = int96(random.Int32(), int64(random.Uint64()))
			case c.from == 0 && random.IntN(2) == 0:
				p.entries[at] = nil
			default:
				p.entries[at][random.IntN(len(p.entries[at]))] ^= 0x80
			}
			seen[c.check(t, r, p, span, values, 1)] = true
		}
		if len(seen) != 3 {
			t.Errorf("the damage gives only %v", seen)
		}
	})
}

func TestFixedBooleansFromBitsAndFromRuns(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(3, 3))
		for i, p := range slices.Concat(parts, longParts, []part{{}}, parts, longParts) {
			span, values, end := p.put(r, random)
			bits, numbers := noise(random, (end+7)/8), make([]uint32, end)
			for i := range numbers {
				numbers[i] = uint32(bits[i/8] >> (i % 8) & 1)
			}
			want := make([]byte, (span.To+511)/512*64)
			job := FixedJob{Span: span, Out: kerneltest.Zeros[byte](r, len(want)), Conversion: Bool}
			if i%2 == 0 {
				job.Source = Source{Data: kerneltest.PutSkewed(r, bits, i), Size: uint64(len(bits)), Entries: uint32(end)}
			} else {
				job.Source.Indices = kerneltest.Put(r, numbers...)
			}
			backend.Run(r, Fixed, AppendFixed(nil, job))
			for n, value := range values {
				if slot := p.first + n; value >= 0 {
					want[slot/8] |= byte(numbers[value]) << (slot % 8)
				}
			}
			if !bytes.Equal(kerneltest.Get(r, job.Out, len(want)), want) {
				t.Errorf("case %d, %+v: the bits differ", i, p)
			}
		}
	})
}

// BenchmarkFixed counts the bytes written.
func BenchmarkFixed(b *testing.B) {
	const slots = 1 << 16
	for _, c := range []struct {
		name string
		cast
		dictionary int
		nulls      float64
	}{
		{"plain int64", cast{Copy, 8, 8, 0}, 0, 0},
		{"plain int64 with nulls", cast{Copy, 8, 8, 0}, 0, 0.1},
		{"small dictionary of int32", cast{Copy, 4, 4, 0}, 50, 0},
		{"large dictionary of int64", cast{Copy, 8, 8, 0}, 50_000, 0},
		{"int16", cast{Copy, 4, 2, 0}, 0, 0},
		{"decimal from int64", cast{LittleEndian, 8, 16, 0}, 0, 0},
		{"decimal from 7 bytes", cast{BigEndian, 7, 16, 0}, 0, 0},
		{"decimal from 16 bytes", cast{BigEndian, 16, 16, 0}, 0, 0},
		{"int96", cast{Int96, 12, 8, 1}, 0, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(4, 4))
			p := newPage(random, slots, c.dictionary, func() []byte { return c.sound(random) })
			kerneltest.Throughput(b, 512, func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
				span, _, _ := part{slots: slots, nulls: c.nulls}.put(r, random)
				var jobs []FixedJob
				for i := range n {
					jobs = AppendFixed(jobs, c.job(r, p, span, i%16))
				}
				return func() { backend.Run(r, Fixed, jobs) }, n * slots * c.to
			})
		})
	}
}
