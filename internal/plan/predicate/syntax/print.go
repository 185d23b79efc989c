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
	HasPrefix: "starts_with", HasSuffix: "ends_with", Contains: "contains", Like: "like", ILike: "ilike",
}

// String returns text that Parse reads as the same tree.
func (n *Node) String() string {
	switch n.Op {
	case And, Or:
		if len(n.Operands) == 0 {
			return fmt.Sprint(n.Op == And)
		}
		parts := make([]string, len(n.Operands))
		for i, operand := range n.Operands {
			parts[i] = operand.inside(n.Op)
		}
		return strings.Join(parts, symbols[n.Op])
	case Not:
		if operand := n.Operands[0]; operand.Op == IsNull {
			return operand.name() + " is not null"
		}
		return "not " + n.Operands[0].inside(Not)
	case IsNull:
		return n.name() + " is null"
	case HasPrefix, HasSuffix, Contains:
		return fmt.Sprintf("%s(%s, %s)", symbols[n.Op], n.name(), n.Values[0])
	case Like, ILike:
		if n.Escape != "" {
			return fmt.Sprintf("%s %s %s escape %s", n.name(), symbols[n.Op], n.Values[0], Literal{String, n.Escape})
		}
	case In:
		parts := make([]string, len(n.Values))
		for i, value := range n.Values {
			parts[i] = value.String()
		}
		return fmt.Sprintf("%s in (%s)", n.name(), strings.Join(parts, ", "))
	}
	return fmt.Sprintf("%s %s %s", n.name(), symbols[n.Op], n.Values[0])
}

// inside adds the parentheses that an operand of a connective needs.
func (n *Node) inside(parent Op) string {
	if len(n.Operands) > 1 && (n.Op == Or || parent == Not) {
		return "(" + n.String() + ")"
	}
	return n.String()
}

func (n *Node) name() string {
	if n.Path != nil {
		parts := make([]string, len(n.Path))
		for i, part := range n.Path {
			parts[i] = quote(part, `"`)
		}
		return strings.Join(parts, ".")
	}
	column := n.Column
	for part := range strings.SplitSeq(column, ".") {
		if part == "" || wordLength(part) < len(part) || reserved[strings.ToLower(part)] {
			return quote(column, `"`)
		}
	}
	return column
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
