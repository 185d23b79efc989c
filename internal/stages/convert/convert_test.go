package convert

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

func widened(r *kerneltest.Rig, job WidenJob, src []byte) (out []byte, fits bool) {
	job.To = uint64(len(src)) / uint64(job.SrcWidth)
	size := int(job.To) * int(job.OutWidth)
	job.Src, job.Out, job.Status = kerneltest.Put(r, src...), kerneltest.Alloc[byte](r, size), kerneltest.Zeros[pages.Code](r, 1)
	backend.Run(r, Widen, AppendWiden(nil, job))
	return kerneltest.Get(r, job.Out, size), kerneltest.Get(r, job.Status, 1)[0] == pages.OK
}

func integer(littleEndian []byte, kind Number) *big.Int {
	reversed := slices.Clone(littleEndian)
	slices.Reverse(reversed)
	n := new(big.Int).SetBytes(reversed)
	if kind == Signed && reversed[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(reversed))))
	}
	return n
}

func TestIntegersGiveTheirExactProductOrOverflow(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 1500 {
			from, kind := 1<<random.IntN(6), Number(random.IntN(2))
			job := WidenJob{SrcWidth: uint32(from), OutWidth: uint32(min(max(from<<random.IntN(3), 4), 32)), SrcKind: kind, Factor: 1}
			if random.IntN(3) > 0 || int(job.OutWidth) == from {
				job.Factor = uint64(math.Pow10(1 + random.IntN(18)))
			}
			value := bytes.Repeat([]byte{byte(-random.IntN(2))}, from)
			for i := range random.IntN(from + 1) {
				value[i] = []byte{0, 0x7f, 0x80, 0xff, byte(random.Uint32())}[random.IntN(5)]
			}
			want := new(big.Int).Mul(integer(value, kind), new(big.Int).SetUint64(job.Factor))
			for ; random.IntN(4) == 0; job.Steps++ {
				want.Mul(want, big.NewInt(Step))
			}
			size := want.BitLen()
			if want.Sign() < 0 {
				size = new(big.Int).Not(want).BitLen()
			}
			if out, fits := widened(r, job, value); fits != (size < 8*len(out)) || fits && integer(out, Signed).Cmp(want) != 0 {
				t.Fatalf("%+v of %x: got %x, %t, want %v", job, value, out, fits, want)
			}
			r.Free()
		}
	})
}

func TestEveryHalfKeepsItsValueAsAFloatAndADouble(t *testing.T) {
	halves := make([]uint16, 1<<16)
	for i := range halves {
		halves[i] = uint16(i)
	}
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		convert := func(src []byte, from, to uint32) []byte {
			out, _ := widened(r, WidenJob{SrcWidth: from, OutWidth: to, SrcKind: Float, OutKind: Float}, src)
			return out
		}
		floats, doubles := convert(kernel.Bytes(halves), 2, 4), convert(kernel.Bytes(halves), 2, 8)
		if !bytes.Equal(convert(floats, 4, 8), doubles) {
			t.Error("two steps differ from one")
		}
		for i, got := range kernel.As[float64](doubles) {
			exponent, fraction := i>>10&31, float64(i&1023)
			want := math.Ldexp(fraction+float64(min(exponent, 1))*1024, max(exponent, 1)-25)
			if exponent == 31 {
				want = math.Inf(1)
			}
			if want = math.Copysign(want, float64(1-i>>15*2)); math.Float64bits(got) != math.Float64bits(want) && (i&0x7fff <= 0x7c00 || got == got) {
				t.Fatalf("%#x: got %v, want %v", i, got, want)
			}
		}
		if got := kernel.As[float64](convert(kernel.Bytes([]float32{1e-45, 0.1}), 4, 8)); got[0] != float64(float32(1e-45)) || got[1] != float64(float32(0.1)) {
			t.Errorf("got %v", got)
		}
	})
}

func TestIntegersBecomeFloats(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		floats, _ := widened(r, WidenJob{SrcWidth: 2, OutWidth: 4, OutKind: Float}, kernel.Bytes([]int16{-32768, 7}))
		doubles, _ := widened(r, WidenJob{SrcWidth: 4, OutWidth: 8, SrcKind: Unsigned, OutKind: Float}, kernel.Bytes([]uint32{math.MaxUint32}))
		if !slices.Equal(kernel.As[float32](floats), []float32{-32768, 7}) || kernel.As[float64](doubles)[0] != math.MaxUint32 {
			t.Errorf("got %x and %x", floats, doubles)
		}
	})
}

func TestAnIntegerThatADoubleWouldRoundIsRefused(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		for _, n := range []uint64{0, 1, 1<<53 - 1, 1 << 53, 1<<53 + 1, 1<<53 + 2, 1<<63 - 1, 1<<63 - 1024, 1 << 63, 1<<63 + 1024, 1<<64 - 2048, 1<<64 - 1} {
			for _, kind := range []Number{Signed, Unsigned} {
				src := kernel.Bytes([]uint64{n})
				want, accuracy := integer(src, kind).Float64()
				out, fits := widened(r, WidenJob{SrcWidth: 8, OutWidth: 8, SrcKind: kind, OutKind: Float}, src)
				if got := kernel.As[float64](out)[0]; fits != (accuracy == big.Exact) || got != want {
					t.Errorf("%v: got %v, %t", integer(src, kind), got, fits)
				}
			}
		}
	})
}

func TestNanosecondsIn128BitsMoveAsTheirDaysDo(t *testing.T) {
	const perDay = 86_400_000_000_000
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		days := []int64{5, -1, firstGregorianDay, firstGregorianDay - 1, -640_000, -719_164, math.MinInt32}
		moved, _ := rebased(r, 1, math.MinInt64, days...)
		for i, day := range days {
			for _, nanos := range []int64{0, 1, perDay - 1} {
				instant := func(day int64) *big.Int {
					return new(big.Int).Add(new(big.Int).Mul(big.NewInt(day), big.NewInt(perDay)), big.NewInt(nanos))
				}
				value := new(big.Int).Mod(instant(day), new(big.Int).Lsh(big.NewInt(1), 128)).FillBytes(make([]byte, 16))
				slices.Reverse(value)
				job := RebaseJob{
					Values: kerneltest.Put(r, value...), Status: kerneltest.Zeros[pages.Code](r, 1), PerDay: perDay, EarliestDay: math.MinInt64, To: 1, Width: 16,
				}
				backend.Run(r, Rebase, AppendRebase(nil, job))
				if got := integer(kerneltest.Get(r, job.Values, 16), Signed); got.Cmp(instant(moved[i])) != 0 {
					t.Errorf("day %d and %d ns: got %v, want %v", day, nanos, got, instant(moved[i]))
				}
			}
		}
	})
}

func rebased[T int32 | int64](r *kerneltest.Rig, perDay, earliest int64, values ...T) ([]T, bool) {
	at, status := kerneltest.Put(r, values...), kerneltest.Zeros[pages.Code](r, 1)
	backend.Run(r, Rebase, AppendRebase(nil, RebaseJob{
		Values: kernel.Ptr[byte](at), Status: status, PerDay: perDay, EarliestDay: earliest,
		To: uint64(len(values)), Width: uint32(len(kernel.Bytes(values[:1]))),
	}))
	return kerneltest.Get(r, at, len(values)), kerneltest.Get(r, status, 1)[0] == pages.OK
}

// The test counts the days of the Julian calendar back from its last, 4 October 1582.
func TestEachJulianDayKeepsItsName(t *testing.T) {
	stored, want := []int32{0, firstGregorianDay, math.MaxInt32}, []int32{0, firstGregorianDay, math.MaxInt32}
	for n, year, month, day := int32(firstGregorianDay-1), 1582, 10, 4; year > -500; n, day = n-1, day-1 {
		if day == 0 {
			if month--; month == 0 {
				year, month = year-1, 12
			}
			if day = []int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]; month == 2 && year%4 == 0 {
				day++
			}
		}
		if month == 2 || month == 3 || n%50 == 0 {
			stored, want = append(stored, n), append(want, int32(time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix()/86400))
		}
	}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		if got, ok := rebased(r, 1, math.MinInt64, stored...); !ok || !slices.Equal(got, want) {
			t.Error("the dates differ")
		}
	})
}

func TestTimestampsKeepTheirTimeOfDayOrAreRefused(t *testing.T) {
	const perDay, first = 86_400_000, firstGregorianDay * 86_400_000
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		got, ok := rebased[int64](r, perDay, math.MinInt64, first, first-1, math.MinInt64)
		if !ok || got[0] != first || got[1] != first-1-10*perDay || got[2] >= 0 {
			t.Errorf("got %v", got)
		}
		for value, want := range map[int64]bool{-5 * perDay: true, -5*perDay - 1: false} {
			if _, ok := rebased(r, perDay, -5, value); ok != want {
				t.Errorf("%d is accepted: %t", value, ok)
			}
		}
	})
}
