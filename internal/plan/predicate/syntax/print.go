package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var symbols = map[Op]string{
	And: " and ", Or: " or ",
	Equal: "=", NotEqual: "!=", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">=",
	HasPrefix: "starts_with", HasSuffix: "ends_with", Contains: "contains", Like: "like", ILike: "ilike", Matches: "regexp_matches",
}

// String returns text that Parse reads as the same tree.
func (n *Node) String() string { return n.text("") }

// text takes the name of the element that the tests are of, or "".
func (n *Node) text(variable string) string {
	name := n.Reference.text(variable)
	switch n.Op {
	case And, Or:
		if len(n.Operands) == 0 {
			return fmt.Sprint(n.Op == And)
		}
		parts := make([]string, len(n.Operands))
		for i, operand := range n.Operands {
			parts[i] = operand.inside(n.Op, variable)
		}
		return strings.Join(parts, symbols[n.Op])
	case Not:
		if operand := n.Operands[0]; operand.Op == IsNull {
			return operand.Reference.text(variable) + " is not null"
		}
		return "not " + n.Operands[0].inside(Not, variable)
	case IsNull:
		return name + " is null"
	case Exists:
		if e := n.Operands[0]; e.Op == Equal && e.IsZero() && e.IsPlain() && n.Variable == "" {
			return fmt.Sprintf("list_contains(%s, %s)", name, e.Values[0])
		}
		return fmt.Sprintf("exists(%s, %s -> %s)", name, n.variable(), n.Operands[0].text(n.variable()))
	case HasPrefix, HasSuffix, Contains, Matches:
		return fmt.Sprintf("%s(%s, %s)", symbols[n.Op], name, n.Values[0])
	case Like, ILike:
		if n.Escape != "" {
			return fmt.Sprintf("%s %s %s escape %s", name, symbols[n.Op], n.Values[0], Literal{String, n.Escape})
		}
	case In:
		parts := make([]string, len(n.Values))
		for i, value := range n.Values {
			parts[i] = value.String()
		}
		return fmt.Sprintf("%s in (%s)", name, strings.Join(parts, ", "))
	}
	return fmt.Sprintf("%s %s %s", name, symbols[n.Op], n.Values[0])
}

// inside adds the parentheses that an operand of a connective needs.
func (n *Node) inside(parent Op, variable string) string {
	if len(n.Operands) > 1 && (n.Op == Or || parent == Not) {
		return "(" + n.text(variable) + ")"
	}
	return n.text(variable)
}

var kindWords = map[Kind]string{Timestamp: "timestamp", Time: "time", Interval: "interval"}

// String returns the literal as a filter spells it.
func (l Literal) String() string {
	switch {
	case l.Kind == Bool || l.Kind == Number && IsNumber(l.Text):
		return l.Text
	case l.Kind == Number:
		return "number " + quote(l.Text, "'") // which Parse refuses, as Bind does
	case l.Kind != String:
		return kindWords[l.Kind] + " " + quote(l.Text, "'")
	case !utf8.ValidString(l.Text) || strings.ContainsFunc(l.Text, unicode.IsControl):
		return fmt.Sprintf("x'%x'", l.Text)
	}
	return quote(l.Text, "'")
}

func quote(text, mark string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}
