package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// Name is a field's, or a dotted path through structs. Inside a list's element or a map's value it counts from
// that, which the zero Name stands for.
type Name struct {
	Column string
	Path   []string // its parts, if quotes have settled where they end; otherwise nil
}

// IsZero reports whether the name is the zero Name.
func (n Name) IsZero() bool { return n.Column == "" && n.Path == nil }

// Parts returns those of the name, where each dot outside quotes ends one.
func (n Name) Parts() []string {
	if n.Path != nil || n.IsZero() {
		return n.Path
	}
	return strings.Split(n.Column, ".")
}

// Reference is what a test is about.
type Reference struct {
	Name
	Subscripts []Subscript
	Length     bool // the number of its elements
}

// Subscript is the value of a key, and a name in that.
type Subscript struct {
	Key Literal
	Name
}

// IsPlain reports whether the reference is only its name.
func (r *Reference) IsPlain() bool { return r.Subscripts == nil && !r.Length }

// Under returns a filter of a map's value as one of the map.
func Under(column string, key Literal, n *Node) *Node {
	moved := new(*n)
	if n.Op >= Equal {
		moved.Name, moved.Subscripts = Name{Column: column}, slices.Insert(slices.Clone(n.Subscripts), 0, Subscript{key, n.Name})
		return moved
	}
	moved.Operands = make([]*Node, len(n.Operands))
	for i, operand := range n.Operands {
		moved.Operands[i] = Under(column, key, operand)
	}
	return moved
}

// in makes the tests of a new node be about the reference.
func (r Reference) in(n *Node) *Node {
	if n.Op >= Equal {
		n.Reference = r
		return n
	}
	for _, operand := range n.Operands {
		r.in(operand)
	}
	return n
}

// ParseReference reads a name and any subscripts, as a filter spells them.
func ParseReference(text string) (Reference, error) {
	p := parser{text: text}
	p.next()
	r := p.reference()
	if p.token.kind != endToken {
		p.expected("the end (a name with spaces or symbols goes in double quotes)")
	}
	return r, p.err
}

// measured reads a reference, or its length.
func (p *parser) measured() (r Reference) {
	if !p.acceptBefore("len", "(") {
		return p.reference()
	}
	p.require("(")
	defer p.require(")")
	r = p.reference()
	r.Length = true
	return r
}

func (p *parser) reference() (r Reference) {
	switch t := p.token; {
	case t.kind == wordToken && p.isBefore(t.text, "(") && !reserved[strings.ToLower(t.text)]:
		p.unknownFunction()
	case p.variable == "":
		r.Name = p.name(true)
	case t.kind != wordToken || t.text != p.variable:
		p.expected(p.variable + " (a test of anything but the element goes outside the parentheses)")
	default:
		p.next()
		r.Name = p.nameWithin()
	}
	for p.accept("[") {
		key := p.literal()
		p.require("]")
		r.Subscripts = append(r.Subscripts, Subscript{key, p.nameWithin()})
	}
	return r
}

// nameWithin reads any name that follows an element or a subscript.
func (p *parser) nameWithin() (n Name) {
	if p.accept(".") {
		if n = p.name(false); n.IsZero() {
			n.Path = []string{""}
		}
	}
	return n
}

func (p *parser) name(starts bool) Name {
	var parts []string
	quoted := false
	for more := true; more; more = p.accept(".") {
		bare := p.token.kind == wordToken && (parts != nil || !starts || !reserved[strings.ToLower(p.token.text)])
		if !bare && p.token.kind != nameToken {
			p.expected("a column's name")
		}
		parts, quoted = append(parts, p.next().text), quoted || !bare
	}
	if quoted && len(parts) > 1 {
		return Name{strings.Join(parts, "."), parts}
	}
	return Name{Column: strings.Join(parts, ".")}
}

// text returns the reference as a filter spells it, where the element of a list may have a name.
func (r *Reference) text(variable string) string {
	text := r.Name.text()
	if variable != "" {
		text = variable + r.within()
	}
	for _, s := range r.Subscripts {
		text += "[" + s.Key.String() + "]" + s.within()
	}
	if r.Length {
		return "len(" + text + ")"
	}
	return text
}

func (r Reference) String() string { return r.text("") }

func (n Name) within() string {
	if n.IsZero() {
		return ""
	}
	return "." + n.text()
}

func (n Name) text() string {
	if n.Path != nil {
		parts := make([]string, len(n.Path))
		for i, part := range n.Path {
			parts[i] = quote(part, `"`)
		}
		return strings.Join(parts, ".")
	}
	for part := range strings.SplitSeq(n.Column, ".") {
		if part == "" || wordLength(part) < len(part) || reserved[strings.ToLower(part)] {
			return quote(n.Column, `"`)
		}
	}
	return n.Column
}

// variable returns what an Exists calls its element.
func (n *Node) variable() string { return cmp.Or(n.Variable, "x") }
