package syntax

import (
	"encoding/hex"
	"strings"
)

// Parse reads the grammar in docs/filters.md.
func Parse(text string) (*Node, error) {
	p := parser{text: text}
	p.next()
	root := p.disjunction()
	if p.token.kind != endToken {
		p.expected(`"and", "or" or the end`)
	}
	if root.Depth > MaxDepth {
		p.tooDeep(0)
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

type parser struct {
	text     string
	token    token
	depth    int
	variable string // the name of the element that the tests at hand are of, or ""
	err      error
}

// accept passes over a keyword or a symbol, if it comes next.
func (p *parser) accept(text string) bool {
	found := (p.token.kind == wordToken || p.token.kind == symbolToken) && strings.ToLower(p.token.text) == text
	if found {
		p.next()
	}
	return found
}

// isBefore reports whether a word comes next, that is a keyword only before some character.
func (p *parser) isBefore(word, following string) bool {
	return p.token.kind == wordToken && strings.EqualFold(p.token.text, word) &&
		strings.HasPrefix(strings.TrimLeftFunc(p.text[p.token.end:], isBlank), following)
}

func (p *parser) acceptBefore(word, following string) bool {
	return p.isBefore(word, following) && p.accept(word)
}

func (p *parser) require(text string) {
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

func (p *parser) expected(what string) {
	if p.token.kind == endToken {
		p.fail(p.token.start, "expected %s, but the filter ends", what)
	} else {
		p.fail(p.token.start, "expected %s, found %.40q", what, p.text[p.token.start:p.token.end])
	}
}

func (p *parser) tooDeep(at int) { p.fail(at, "nested more than %d deep", MaxDepth) }

func (p *parser) disjunction() *Node { return p.chain(Or, "or", p.conjunction) }

func (p *parser) conjunction() *Node { return p.chain(And, "and", p.factor) }

func (p *parser) chain(op Op, word string, operand func() *Node) *Node {
	operands := []*Node{operand()}
	for p.accept(word) {
		operands = append(operands, operand())
	}
	return Connect(op, operands...)
}

func (p *parser) factor() *Node {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > MaxDepth+1 {
		p.tooDeep(p.token.start)
	}
	switch {
	case p.accept("not"):
		return Connect(Not, p.factor())
	case p.accept("("):
		defer p.require(")")
		return p.disjunction()
	case p.accept("true"):
		return Connect(And)
	case p.accept("false"):
		return Connect(Or)
	case p.token.kind == numberToken || p.token.kind == stringToken:
		return p.reversed()
	}
	if n := p.call(); n != nil {
		return n
	}
	return p.measured().in(p.test())
}

// reversed reads a comparison whose value comes first.
func (p *parser) reversed() *Node {
	value := p.literal()
	op, ok := p.operator()
	if !ok {
		p.expected("a comparison")
	}
	if mirror, ok := map[Op]Op{Less: Greater, Greater: Less, LessOrEqual: GreaterOrEqual, GreaterOrEqual: LessOrEqual}[op]; ok {
		op = mirror
	}
	return p.measured().in(&Node{Op: op, Values: []Literal{value}})
}

func (p *parser) operator() (Op, bool) {
	for op := Equal; op <= GreaterOrEqual; op++ {
		if p.accept(symbols[op]) {
			return op, true
		}
	}
	return Equal, false
}

func (p *parser) comparison(op Op) *Node { return &Node{Op: op, Values: []Literal{p.literal()}} }

// test reads what follows a column's name.
func (p *parser) test() (n *Node) {
	if op, ok := p.operator(); ok {
		return p.comparison(op)
	}
	is, not := p.accept("is"), p.accept("not")
	switch {
	case is:
		p.require("null")
		n = &Node{Op: IsNull}
	case p.accept("in"):
		n = &Node{Op: In, Values: p.list()}
	case p.accept("between"):
		low := p.comparison(GreaterOrEqual)
		p.require("and")
		n = Connect(And, low, p.comparison(LessOrEqual))
	case p.accept("like"):
		n = p.like(Like)
	case p.accept("ilike"):
		n = p.like(ILike)
	case not:
		p.expected(`"in", "between", "like" or "ilike"`)
	default: // A column on its own is a boolean.
		if t := p.token; t.kind != endToken && t.text != ")" && !reserved[strings.ToLower(t.text)] {
			p.expected("a comparison (a name with spaces goes in double quotes)")
		}
		n = &Node{Op: Equal, Values: []Literal{{Bool, "true"}}}
	}
	if not {
		return Connect(Not, n)
	}
	return n
}

func (p *parser) list() (values []Literal) {
	p.require("(")
	if p.accept(")") {
		return nil
	}
	for more := true; more; more = p.accept(",") {
		values = append(values, p.literal())
	}
	p.require(")")
	return values
}

func (p *parser) like(op Op) *Node {
	pattern, escape := p.bytes(), ""
	if p.accept("escape") {
		escape = p.bytes()
	}
	return Pattern(op, "", pattern, escape)
}

// bytes reads text, in quotes or in hexadecimal.
func (p *parser) bytes() string {
	at := p.token.start
	if !p.acceptBefore("x", "'") {
		return p.string()
	}
	data, err := hex.DecodeString(p.string())
	if err != nil {
		p.fail(at, "x'...' takes pairs of hexadecimal digits")
	}
	return string(data)
}

func (p *parser) string() string {
	if p.token.kind != stringToken {
		p.expected("text in single quotes")
	}
	return p.next().text
}

func (p *parser) literal() Literal {
	at := p.token.start
	switch {
	case p.token.kind == stringToken, p.isBefore("x", "'"):
		return Literal{String, p.bytes()}
	case p.token.kind == numberToken:
		return Literal{Number, strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(p.next().text), "+"), "inity")}
	case p.accept("inf"), p.accept("infinity"):
		return Literal{Number, "inf"}
	case p.accept("nan"):
		return Literal{Number, "nan"}
	case p.accept("true"):
		return Literal{Bool, "true"}
	case p.accept("false"):
		return Literal{Bool, "false"}
	case p.acceptBefore("date", "'"), p.acceptBefore("timestamp", "'"):
		return Literal{Timestamp, p.string()}
	case p.acceptBefore("time", "'"):
		return Literal{Time, p.string()}
	case p.acceptBefore("interval", "'"):
		return Literal{Interval, p.string()}
	case p.accept("null"):
		p.fail(at, `a comparison with null is never true; use "is null" or "is not null"`)
	default:
		p.expected("a value (text goes in single quotes)")
	}
	return Literal{}
}
