// Package syntax holds a filter as its user wrote it, before it meets a schema,
// and converts between that tree and its text.
package syntax

import "strings"

// MaxDepth bounds how deep And, Or and Not may nest.
const MaxDepth = 200

// Op is what a node does.
type Op uint8

// The operations. Those from Equal on test a column.
const (
	And Op = iota // true without operands
	Or            // false without operands
	Not
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	In
	IsNull
	Exists // Its operand is a filter of a list's elements.
	HasPrefix
	HasSuffix // Those from here on search for text.
	Contains
	Like
	ILike
	Matches
)

// Node is a filter. It never changes, and nil is true.
type Node struct {
	Op       Op
	Operands []*Node
	Reference
	Values   []Literal
	Escape   string // of Like and ILike, or empty
	Variable string // what the text of an Exists calls the element, or empty
	Depth    int    // of the connectives in it
}

// Connect returns a node of And, Or or Not. It merges a chain of one
// connective, so that a filter built in a loop stays shallow.
func Connect(op Op, operands ...*Node) *Node {
	n := &Node{Op: op}
	for _, operand := range operands {
		if operand == nil {
			operand = &Node{Op: And}
		}
		if op != Not && operand.Op == op {
			n.Operands, n.Depth = append(n.Operands, operand.Operands...), max(n.Depth, operand.Depth)
		} else {
			n.Operands, n.Depth = append(n.Operands, operand), max(n.Depth, operand.Depth+1)
		}
	}
	if op != Not && len(n.Operands) == 1 {
		return n.Operands[0]
	}
	return n
}

// Some returns a node of Exists, without its reference.
func Some(element *Node) *Node {
	return &Node{Op: Exists, Operands: []*Node{element}, Depth: element.Depth + 1}
}

// Pattern returns a node of Like or ILike, or of HasPrefix if that says the same.
func Pattern(op Op, column, pattern, escape string) *Node {
	if prefix, ok := strings.CutSuffix(pattern, "%"); ok && op == Like && escape == "" && !strings.ContainsAny(prefix, "%_") {
		op, pattern = HasPrefix, prefix
	}
	return &Node{Op: op, Reference: Reference{Name: Name{Column: column}}, Values: []Literal{{String, pattern}}, Escape: escape}
}

// Kind is the type of a literal.
type Kind uint8

// The kinds, with the form of their text.
const (
	Bool      Kind = iota // true or false
	Number                // decimal digits, with any point and exponent; inf, -inf or nan
	String                // any bytes
	Timestamp             // a date, with any time of day and offset
	Time                  // a time of day
	Interval              // as time.ParseDuration reads it
)

// Literal is a constant. It stays text until a column's type says how to read it.
type Literal struct {
	Kind Kind
	Text string
}

// Handle underlies filter.Predicate, whose tree only this module can reach.
type Handle struct{ root *Node }

// HandleOf returns a tree's handle.
func HandleOf(root *Node) Handle { return Handle{root} }

// Root returns the tree behind a handle, which is never nil.
func (h Handle) Root() *Node {
	if h.root == nil {
		return &Node{Op: And}
	}
	return h.root
}
