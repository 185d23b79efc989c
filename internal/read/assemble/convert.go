package assemble

import (
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/convert"
	"github.com/pqgpu/parquet-gpu/pages"
)

// firstDays holds the day before which each calendar's values are refused.
var firstDays = map[schema.Calendar]int64{schema.Hybrid: math.MinInt64, schema.HybridLocal: schema.HybridLocal.FirstSureDay()}

// convert plans the stages that come between a column's gathered values and an array's buffer. It
// returns where to gather the values, and as which type.
func (b *builder) convert(out *column.Buffer, t arrow.FixedWidthDataType, to target, slots int64) (*column.Buffer, arrow.FixedWidthDataType) {
	leaf := to.leaf
	if w := leaf.Widening; w != nil {
		narrow, from := new(column.Buffer), w.From.(arrow.FixedWidthDataType)
		backend.Reserve(&b.scratch, &narrow.Data, slots*int64(from.Bytes()))
		b.widen(out, narrow, t, w, to)
		out, t = narrow, from
	}
	if leaf.Calendar == schema.Gregorian {
		return out, t
	}
	status := b.explainedStatuses(to.segments, tooEarly)
	b.later(func() {
		job := convert.RebaseJob{
			Values: out.Data, Width: uint32(t.Bytes()), PerDay: int64(24*time.Hour) / schema.Tick(t), EarliestDay: firstDays[leaf.Calendar],
		}
		for i, span := range to.spans() {
			job.From, job.To, job.Status = span.First, span.To, b.status(status+i)
			b.rebase = convert.AppendRebase(b.rebase, job)
		}
	})
	return out, t
}

func (b *builder) widen(out, narrow *column.Buffer, t arrow.FixedWidthDataType, w *schema.Widening, to target) {
	status := b.explainedStatuses(to.segments, func(p *measure.Page) error {
		return p.Corrupt(pages.ValueOutOfRange, fmt.Sprintf("the file has %v, and the column is read as %v", w.From, t))
	})
	b.later(func() {
		job := convert.WidenJob{
			Src: narrow.Data, SrcWidth: uint32(w.From.(arrow.FixedWidthDataType).Bytes()), SrcKind: numberOf(w.From),
			Out: out.Data, OutWidth: uint32(t.Bytes()), OutKind: numberOf(t), Divisor: w.Divisor,
		}
		job.Factor, job.Steps = inSteps(w.Factor)
		for i, span := range to.spans() {
			job.From, job.To, job.Status = span.First, span.To, b.status(status+i)
			b.widenings = convert.AppendWiden(b.widenings, job)
		}
	})
}

// inSteps splits a factor into one that a job takes, and a power of convert.Step.
func inSteps(factor *big.Int) (rest uint64, steps uint32) {
	for ; !factor.IsInt64(); steps++ {
		factor = new(big.Int).Quo(factor, big.NewInt(convert.Step))
	}
	return factor.Uint64(), steps
}

func numberOf(t arrow.DataType) convert.Number {
	switch id := t.ID(); {
	case arrow.IsUnsignedInteger(id):
		return convert.Unsigned
	case id == arrow.FLOAT16 || arrow.IsFloating(id):
		return convert.Float
	}
	return convert.Signed
}

func tooEarly(p *measure.Page) error {
	return &pages.LimitError{
		Place: p.Place(), Option: limit.WithoutCalendarRebase,
		Detail: "Spark wrote a timestamp before 1900 in its legacy Julian calendar and in a time zone that is unknown " +
			"or not UTC, so it can be read only as stored, which may be minutes or days off",
	}
}

// int96Explainer returns the explanation of a fault in gathering INT96 values, and nil for others.
func int96Explainer(leaf *schema.Leaf) func(*measure.Page) error {
	if leaf.Physical != parquet.Types.Int96 {
		return nil
	}
	detail := "an INT96 timestamp does not fit in 64 bits, and needs a coarser unit"
	if leaf.WholeUnits {
		detail = "an INT96 timestamp is finer than the unit of the column in other files, or beyond its range, and needs a coarser unit"
	}
	return func(p *measure.Page) error {
		return &pages.LimitError{Place: p.Place(), Option: limit.WithInt96Unit, Detail: detail}
	}
}
