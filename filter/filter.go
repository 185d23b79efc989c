// Package filter says which rows a read keeps: see pqgpu.WithFilter.
//
// A column is a top-level field, or a dotted path into structs and VARIANT values. Nulls follow
// SQL: a comparison with a null is unknown, so is its negation, and a row is
// kept only if the whole filter is true. NaN equals NaN, and is neither less
// nor greater than anything. Negative zero equals zero. Strings compare by
// their bytes. Names and types are checked when a read starts.
package filter

import (
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// Predicate is a condition on a row. It never changes, so reads may share it.
// The zero Predicate keeps every row.
type Predicate syntax.Handle

// Parse reads a filter in a small part of SQL, such as
//
//	status >= 500 and (url like '/api/%' or "user id" in (1, 2)) and day >= '2024-03-01'
//
// An error gives the position of the fault. docs/filters.md has the grammar.
func Parse(text string) (Predicate, error) {
	root, err := syntax.Parse(text)
	if err != nil {
		return Predicate{}, &Error{Err: err}
	}
	return Predicate(syntax.HandleOf(root)), nil
}

// Error reports a filter that does not parse, or that does not fit the columns of a read.
type Error struct {
	Column string // or "" if the fault is not about one
	Err    error
}

func (e *Error) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("filter: %v", e.Err)
	}
	return fmt.Sprintf("filter: column %q: %v", e.Column, e.Err)
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// String returns text that Parse reads as the same filter.
func (p Predicate) String() string { return p.root().String() }

// Equal is true where a column equals the value.
func Equal[T Value](column string, value T) Predicate { return test(syntax.Equal, column, value) }

// NotEqual is true where a column is neither null nor equal to the value.
func NotEqual[T Value](column string, value T) Predicate { return test(syntax.NotEqual, column, value) }

// Less is true where a column is less than the value.
func Less[T Value](column string, value T) Predicate { return test(syntax.Less, column, value) }

// LessOrEqual is true where a column is at most the value.
func LessOrEqual[T Value](column string, value T) Predicate {
	return test(syntax.LessOrEqual, column, value)
}

// Greater is true where a column is greater than the value.
func Greater[T Value](column string, value T) Predicate { return test(syntax.Greater, column, value) }

// GreaterOrEqual is true where a column is at least the value.
func GreaterOrEqual[T Value](column string, value T) Predicate {
	return test(syntax.GreaterOrEqual, column, value)
}

// In is true where a column equals one of the values. With no values it is
// false, even for a null.
func In[T Value](column string, values ...T) Predicate { return test(syntax.In, column, values...) }

// IsNull is true where a column of any type is null, or is inside a null struct.
func IsNull(column string) Predicate { return test[bool](syntax.IsNull, column) }

// HasPrefix is true where a string or binary column starts with the bytes of prefix.
func HasPrefix(column, prefix string) Predicate { return test(syntax.HasPrefix, column, prefix) }

// HasSuffix is true where a string or binary column ends with the bytes of suffix.
func HasSuffix(column, suffix string) Predicate { return test(syntax.HasSuffix, column, suffix) }

// Contains is true where a string or binary column has the bytes of text somewhere.
func Contains(column, text string) Predicate { return test(syntax.Contains, column, text) }

// Like is true where the whole of a string matches a pattern, in which % stands for any number
// of characters and _ for one. A character is a Unicode code point. There is no escape character,
// not even a backslash: see [LikeEscape].
func Like(column, pattern string) Predicate { return like(syntax.Like, column, pattern, "") }

// ILike is [Like] without regard to case: two characters are equal if [unicode.ToLower] makes them so.
func ILike(column, pattern string) Predicate { return like(syntax.ILike, column, pattern, "") }

// LikeEscape is [Like] with an escape character, after which any character stands for itself.
func LikeEscape(column, pattern string, escape rune) Predicate {
	return like(syntax.Like, column, pattern, string(escape))
}

// ILikeEscape is [ILike] with an escape character, as for [LikeEscape].
func ILikeEscape(column, pattern string, escape rune) Predicate {
	return like(syntax.ILike, column, pattern, string(escape))
}

// Matches is true where a string or binary column has a match of a regular expression, as [regexp.Match]
// finds them. An expression whose automaton is too large is an error when the read starts.
func Matches(column, expression string) Predicate { return test(syntax.Matches, column, expression) }

// ListContains is true where a list has an element that equals the value.
func ListContains[T Value](column string, value T) Predicate { return Exists(column, Equal("", value)) }

// Exists is true where a list has an element for which a predicate is true, and false where a list has
// none. The predicate's columns are the element's fields, and "" is the element itself. The
// elements of a map have the fields "key" and "value".
func Exists(column string, element Predicate) Predicate {
	n := syntax.Some(element.root())
	n.Column = column
	return Predicate(syntax.HandleOf(n))
}

// LenBetween is true where a list or a map has from least to most elements, both included.
func LenBetween(column string, least, most int) Predicate {
	low, high := GreaterOrEqual(column, least), LessOrEqual(column, most)
	low.root().Length, high.root().Length = true, true
	return And(low, high)
}

// AtKey tests the value that a map or a VARIANT has for a key, which is null if it has none. The predicate's
// columns are the value's fields, and "" is the value itself. An integer is also an index into a VARIANT's array, from 0.
func AtKey[K Value](column string, key K, value Predicate) Predicate {
	return Predicate(syntax.HandleOf(syntax.Under(column, literal(key), value.root())))
}

// And is true where all of its operands are, and so everywhere if it has none.
func And(operands ...Predicate) Predicate { return connect(syntax.And, operands...) }

// Or is true where any of its operands is, and so nowhere if it has none.
func Or(operands ...Predicate) Predicate { return connect(syntax.Or, operands...) }

// Not is true where its operand is false, which leaves out where that is unknown.
func Not(operand Predicate) Predicate { return connect(syntax.Not, operand) }

func (p Predicate) root() *syntax.Node { return syntax.Handle(p).Root() }

func test[T Value](op syntax.Op, column string, values ...T) Predicate {
	n := &syntax.Node{Op: op}
	n.Column = column
	for _, value := range values {
		n.Values = append(n.Values, literal(value))
	}
	return Predicate(syntax.HandleOf(n))
}

func like(op syntax.Op, column, pattern, escape string) Predicate {
	return Predicate(syntax.HandleOf(syntax.Pattern(op, column, pattern, escape)))
}

func connect(op syntax.Op, operands ...Predicate) Predicate {
	nodes := make([]*syntax.Node, len(operands))
	for i, operand := range operands {
		nodes[i] = operand.root()
	}
	return Predicate(syntax.HandleOf(syntax.Connect(op, nodes...)))
}
