package randomfilter

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
)

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) comparison(f field, sample string) (Filter, bool) {
	switch id := f.t.ID(); {
	case id == arrow.BOOL:
		return compare(g, f, sample, func(v string) (bool, func(string) int) { return v == "\x01", bytewise(v) }), true
	case arrow.IsBaseBinary(id) || id == arrow.FIXED_SIZE_BINARY:
		return g.strings(f, sample), true
	case id == arrow.FLOAT16 || id == arrow.FLOAT32 || id == arrow.FLOAT64:
		return compare(g, f, sample, g.nearFloat), true
	case arrow.IsInteger(id):
		return g.numbers(f, sample, arrow.IsSignedInteger(id), 0), true
	}
	switch t := f.t.(type) {
	case arrow.DecimalType:
		return g.numbers(f, sample, true, t.GetScale()), true
	case *arrow.Date32Type:
		return g.instants(f, sample, 24*time.Hour), true
	case *arrow.Date64Type:
		return g.instants(f, sample, time.Millisecond), true
	case *arrow.TimestampType:
		return g.instants(f, sample, t.Unit.Multiplier()), true
	case arrow.TemporalWithUnit:
		return g.durations(f, sample, t.TimeUnit().Multiplier()), true
	}
	return Filter{}, false
}

func bytewise(literal string) func(string) int {
	return func(v string) int { return strings.Compare(v, literal) }
}

func (g generator) strings(f field, sample string) Filter {
	if g.IntN(6) == 0 {
		return g.searches(f, sample)
	}
	if g.IntN(3) == 0 {
		return g.search(f, sample[:min(len(sample), 100)])
	}
	if g.IntN(4) == 0 {
		prefix := sample[:g.IntN(len(sample)+1)] + pick(g, "", "", "\xff")
		return onValue(filter.HasPrefix(f.name, prefix), f, func(v string) bool { return strings.HasPrefix(v, prefix) })
	}
	return compare(g, f, sample, func(v string) (string, func(string) int) {
		if len(v) != 16 { // A UUID takes no other length.
			v = pick(g, v, v, v+"\x00", v[:g.IntN(len(v)+1)])
		}
		return v, bytewise(v)
	})
}

// search looks for parts of a value.
func (g generator) search(f field, sample string) Filter {
	cuts := []int{g.IntN(len(sample) + 1), g.IntN(len(sample) + 1), g.IntN(len(sample) + 1)}
	slices.Sort(cuts)
	start, middle, end := sample[:cuts[0]], sample[cuts[1]:cuts[2]], sample[cuts[2]:]
	switch g.IntN(3) {
	case 0:
		return onValue(filter.Contains(f.name, middle), f, func(v string) bool { return strings.Contains(v, middle) })
	case 1:
		return onValue(filter.HasSuffix(f.name, end), f, func(v string) bool { return strings.HasSuffix(v, end) })
	}
	escaped := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace
	return onValue(filter.LikeEscape(f.name, escaped(start)+"%"+escaped(middle)+"%", '!'), f, func(v string) bool {
		rest, ok := strings.CutPrefix(v, start)
		return ok && strings.Contains(rest, middle)
	})
}

func float(value string) float64 {
	switch data := []byte(value); len(data) {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	sign, exponent, fraction := 1-2*float64(value[1]>>7), int(value[1]>>2&31), float64(value[1]&3)*256+float64(value[0])
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

func (g generator) nearFloat(value string) (float64, func(string) int) {
	f := float(value)
	literal := pick(g, f, f, f, f, -f, 0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN())
	return literal, func(v string) int {
		if math.IsNaN(float(v)) != math.IsNaN(literal) {
			return unordered
		}
		return cmp.Compare(float(v), literal)
	}
}

// times returns a little-endian integer times a factor.
func times(value string, signed bool, factor int64) *big.Int {
	data := []byte(value)
	slices.Reverse(data)
	n := new(big.Int).SetBytes(data)
	if signed && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n.Mul(n, big.NewInt(factor))
}

func (g generator) numbers(f field, sample string, signed bool, scale int32) Filter {
	return compare(g, f, sample, func(v string) (filter.Number, func(string) int) {
		tenths := times(v, signed, pick[int64](g, 10, 10, 10, 10, 10, 10, -10, 1<<40))
		tenths.Add(tenths, big.NewInt(pick[int64](g, 0, 0, 0, 0, 10, -10, 5, -5)))
		literal := filter.Number(fmt.Sprint(tenths, "e", strconv.Itoa(int(-scale-1))))
		return literal, func(v string) int { return times(v, signed, 10).Cmp(tenths) }
	})
}

// nearTicks returns nanoseconds at or beside a value, or if that is over a limit in seconds, others.
func (g generator) nearTicks(value string, tick time.Duration, limit int64) (*big.Int, func(string) int) {
	n := times(value, true, int64(tick))
	n.Add(n, big.NewInt(pick[int64](g, 0, 0, 0, 1, -1)))
	n.Rem(n, new(big.Int).Mul(big.NewInt(limit), big.NewInt(1e9)))
	return n, func(v string) int { return times(v, true, int64(tick)).Cmp(n) }
}

func (g generator) instants(f field, sample string, tick time.Duration) Filter {
	return compare(g, f, sample, func(v string) (time.Time, func(string) int) {
		n, order := g.nearTicks(v, tick, 6e10)
		seconds, rest := new(big.Int).DivMod(n, big.NewInt(1e9), new(big.Int))
		return time.Unix(seconds.Int64(), rest.Int64()), order
	})
}

func (g generator) durations(f field, sample string, tick time.Duration) Filter {
	return compare(g, f, sample, func(v string) (time.Duration, func(string) int) {
		n, order := g.nearTicks(v, tick, 9e9)
		return time.Duration(n.Int64()), order
	})
}
