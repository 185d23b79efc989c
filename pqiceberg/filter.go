package pqiceberg

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/iceberg-go"

	"github.com/pqgpu/parquet-gpu/filter"
)

func translate(schema *iceberg.Schema, rowFilter iceberg.BooleanExpression) (filter.Predicate, error) {
	bound, err := iceberg.BindExpr(schema, rowFilter, true)
	if err != nil {
		return filter.Predicate{}, err
	}
	return iceberg.VisitExpr(bound, translator{schema: schema})
}

// translator visits a bound expression. VisitExpr turns its panics into errors.
type translator struct {
	iceberg.BooleanExprVisitor[filter.Predicate]
	schema *iceberg.Schema
}

func (translator) VisitTrue() filter.Predicate                     { return filter.And() }
func (translator) VisitFalse() filter.Predicate                    { return filter.Or() }
func (translator) VisitNot(p filter.Predicate) filter.Predicate    { return filter.Not(p) }
func (translator) VisitAnd(p, q filter.Predicate) filter.Predicate { return filter.And(p, q) }
func (translator) VisitOr(p, q filter.Predicate) filter.Predicate  { return filter.Or(p, q) }

func (t translator) VisitBound(p iceberg.BoundPredicate) filter.Predicate {
	column, _ := t.schema.FindColumnName(p.Ref().Field().ID)
	switch _, plain := p.Term().(iceberg.BoundReference); {
	case !plain:
	case p.Op() == iceberg.OpNotNull, p.Op() == iceberg.OpNotNan, p.Op() == iceberg.OpNotIn, p.Op() == iceberg.OpNotStartsWith:
		return filter.Not(t.VisitBound(p.Negate().(iceberg.BoundPredicate)))
	case p.Op() == iceberg.OpIsNull:
		return filter.IsNull(column)
	case p.Op() == iceberg.OpIsNan: // Like "in", iceberg-go makes this false for a null, and not unknown.
		return filter.And(filter.Not(filter.IsNull(column)), filter.Equal(column, math.NaN()))
	case p.Op() == iceberg.OpIn:
		var equal []filter.Predicate
		for _, l := range p.(iceberg.BoundSetPredicate).Literals().Members() {
			equal = append(equal, test(iceberg.OpEQ, column, l))
		}
		return filter.And(filter.Not(filter.IsNull(column)), filter.Or(equal...))
	case p.Op() >= iceberg.OpLT && p.Op() <= iceberg.OpStartsWith:
		return test(p.Op(), column, p.(iceberg.BoundLiteralPredicate).Literal())
	}
	panic(fmt.Errorf("%w: the filter %v", errors.ErrUnsupported, p))
}

func test(op iceberg.Operation, column string, l iceberg.Literal) filter.Predicate {
	switch v := l.Any().(type) {
	case bool:
		return compare(op, column, v)
	case []byte:
		return compare(op, column, v)
	case float32:
		return compare(op, column, v)
	case float64:
		return compare(op, column, v)
	case int32, int64, iceberg.Decimal:
		return compare(op, column, filter.Number(fmt.Sprint(v)))
	}
	if op == iceberg.OpStartsWith {
		return filter.HasPrefix(column, l.Any().(string))
	}
	return compare(op, column, fmt.Sprint(value(l.Any())))
}

func compare[T filter.Value](op iceberg.Operation, column string, v T) filter.Predicate {
	return map[iceberg.Operation]func(string, T) filter.Predicate{
		iceberg.OpLT: filter.Less[T], iceberg.OpLTEQ: filter.LessOrEqual[T], iceberg.OpGT: filter.Greater[T],
		iceberg.OpGTEQ: filter.GreaterOrEqual[T], iceberg.OpEQ: filter.Equal[T], iceberg.OpNEQ: filter.NotEqual[T],
	}[op](column, v)
}
