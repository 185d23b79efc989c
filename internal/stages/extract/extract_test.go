package extract

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// converted returns the bytes of each of some values as a type, or nil.
func converted(r *kerneltest.Rig, values []variant.Value, t arrow.DataType, takes variant.Types) (all [][]byte) {
	var data []byte
	offsets := []uint32{0}
	for _, v := range values {
		data = v.Append(data)
		offsets = append(offsets, uint32(len(data)))
	}
	target, n := TargetOf(t, takes, false), len(values)
	job := FindJob{
		Value:  Column{Offsets: kerneltest.Put(r, offsets...), Data: kerneltest.Put(r, data...), Size: uint64(len(data)), Entries: uint32(n)},
		Target: target, Out: kerneltest.Alloc[byte](r, int(target.Size(int64(n)))), Validity: kerneltest.Alloc[uint32](r, (n+31)/32),
		Found: kerneltest.Alloc[Found](r, 1), To: uint32(n),
	}
	backend.Run(r, Find, []FindJob{job})
	validity := kerneltest.Get(r, job.Validity, (n+31)/32)
	for own := range slices.Chunk(kerneltest.Get(r, job.Out, n*int(target.Width)), int(target.Width)) {
		if i := len(all); validity[i/32]>>(i%32)&1 == 0 {
			own = nil
		}
		all = append(all, own)
	}
	return all
}

func littleEndian(n *big.Int, width int) []byte {
	data := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
	slices.Reverse(data)
	return data
}

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// randomDecimals favours those at the ends of types, and those that lie halfway between floats.
func randomDecimals() (values []variant.Value, exact []*big.Rat) {
	r := rand.New(rand.NewPCG(5, 5))
	for range Tile {
		digits := new(big.Int).SetBits([]big.Word{big.Word(r.Uint64()), big.Word(r.Uint64() >> 1)})
		switch digits.Rsh(digits, r.UintN(127)); r.IntN(4) {
		case 0:
			digits.Lsh(big.NewInt(1), []uint{7, 8, 24, 53, 63, 64, 127}[r.IntN(7)]).Sub(digits, big.NewInt(r.Int64N(3)-1))
		case 1:
			digits.Lsh(big.NewInt(1<<[]int{24, 53}[r.IntN(2)]+1), r.UintN(70)).Add(digits, big.NewInt(r.Int64N(2)))
		}
		scale := r.IntN(variant.MaxScale+1) * r.IntN(2)
		if whole := new(big.Int).Mul(digits, tenTo(scale)); r.IntN(2) == 0 && whole.BitLen() < 127 {
			digits = whole
		}
		if r.IntN(2) == 0 {
			digits.Neg(digits)
		}
		v := variant.Value{Type: variant.Decimal16, Scale: uint8(scale), Bytes: littleEndian(digits, 16)}
		values, exact = append(values, v), append(exact, new(big.Rat).SetFrac(v.Digits(), tenTo(scale)))
	}
	return values, exact
}

func TestNumbersAreExactOrNearest(t *testing.T) {
	values, exact := randomDecimals()
	whole := func(scale, width int, least, most *big.Int) func(*big.Rat) []byte {
		return func(n *big.Rat) []byte {
			if n = new(big.Rat).Mul(n, new(big.Rat).SetInt(tenTo(scale))); !n.IsInt() || n.Num().Cmp(least) < 0 || n.Num().Cmp(most) > 0 {
				return nil
			}
			return littleEndian(n.Num(), width)
		}
	}
	nines := new(big.Int).Sub(tenTo(38), big.NewInt(1))
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		for as, want := range map[arrow.DataType]func(*big.Rat) []byte{
			arrow.PrimitiveTypes.Int8:                       whole(0, 1, big.NewInt(math.MinInt8), big.NewInt(math.MaxInt8)),
			arrow.PrimitiveTypes.Int64:                      whole(0, 8, big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64)),
			arrow.PrimitiveTypes.Uint64:                     whole(0, 8, new(big.Int), new(big.Int).SetUint64(math.MaxUint64)),
			&arrow.Decimal128Type{Precision: 38, Scale: 20}: whole(20, 16, new(big.Int).Neg(nines), nines),
			arrow.PrimitiveTypes.Float32:                    func(n *big.Rat) []byte { f, _ := n.Float32(); return kernel.Bytes([]float32{f}) },
			arrow.PrimitiveTypes.Float64:                    func(n *big.Rat) []byte { f, _ := n.Float64(); return kernel.Bytes([]float64{f}) },
		} {
			for i, got := range converted(r, values, as, variant.ReadAs(as)) {
				if !bytes.Equal(got, want(exact[i])) {
					t.Fatalf("%v as %v: got %x, want %x", exact[i], as, got, want(exact[i]))
				}
			}
		}
	})
}

func TestTimesChangeTheirUnitOnlyExactly(t *testing.T) {
	number := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	values := []variant.Value{
		{Type: variant.Nanos, Bytes: number(-3e6)}, {Type: variant.Nanos, Bytes: number(1e6 + 1)}, {Type: variant.Micros, Bytes: number(5000)},
		{Type: variant.Date, Bytes: number(-1)[:4]}, {Type: variant.LocalMicros, Bytes: number(1000)}, {Type: variant.Int64, Bytes: number(1)},
	}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		got := converted(r, values, arrow.FixedWidthTypes.Timestamp_ms, variant.Instants|1<<variant.Date)
		if want := [][]byte{number(-3), nil, number(5), number(-86_400_000), nil, nil}; !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("got %x, want %x", got, want)
		}
	})
}
