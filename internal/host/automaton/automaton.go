// Package automaton compiles regular expressions to a table, by which a text is matched in one step for each
// character. It says only whether there is a match, and its answers are those of package regexp.
//
//	classes.go    sorts the characters into those that no expression tells apart
//	anchored.go   follows an expression from one place in a text
//	anywhere.go   follows it from all places at once, which gives the table
//	covers.go     finds the places that need not be followed
//	match.go      runs the table on the CPU
package automaton

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// The limits. They bound the time to compile at a few tenths of a second.
const (
	MaxStates  = 1 << 18
	MaxClasses = 1 << ClassBits
	MaxEntries = 8 << 20 // of the table
	maxWork    = 24 << 20
)

// ErrTooLarge is the error of expressions that go beyond a limit.
var ErrTooLarge = fmt.Errorf("its automaton would have over %d states or %d MiB; a long counted repeat after a loose start, "+
	"as in a.{30}, or many alternatives with .* are the usual causes", MaxStates, 4*MaxEntries>>20)

// Automaton is compiled, and never changes.
type Automaton struct {
	// Table has a row for each state, and a column for each class of characters. A state is the index of its
	// row's first entry. The first two rows are those of Dead and Matched, which are never left.
	Table []uint32
	// Bytes has the class of each byte, or Wide if that depends on the bytes around it.
	Bytes [256]uint16
	// Ranges has the characters above ASCII, as the first of each range above ClassBits bits of its class. It ascends.
	Ranges  []uint32
	Start   uint32
	Matched uint32 // also the length of a row
	// Required is bytes that every text that matches has, or nothing.
	Required []byte
}

const (
	// Dead is the state of a text that cannot match, whatever follows.
	Dead = 0
	// End is the class of the end of a text.
	End = 0
	// Wide is what Bytes has for those above ASCII, in a text of UTF-8.
	Wide = 0xffff
	// ClassBits is the width of a class.
	ClassBits = 11
)

// Compile returns the automaton of the texts in which any of some expressions has a match. If it is
// bytewise, each byte is the character of its number. Otherwise a byte that is not UTF-8 is U+FFFD.
func Compile(bytewise bool, expressions ...*syntax.Regexp) (*Automaton, error) {
	all := expressions[0]
	if len(expressions) > 1 {
		all = &syntax.Regexp{Op: syntax.OpAlternate, Sub: expressions}
	}
	program, err := syntax.Compile(all.Simplify())
	if err != nil {
		return nil, err
	}
	work := new(budget(maxWork))
	classes, ok := classify(program, work)
	if !ok {
		return nil, ErrTooLarge
	}
	a, ok := anywhere(newAnchored(program, classes, work))
	if !ok {
		return nil, ErrTooLarge
	}
	if a.Bytes, a.Ranges = classes.tables(bytewise); !bytewise {
		a.Required = []byte(required(all))
	}
	return a, nil
}

// budget is the steps that compiling may still take.
type budget int

func (b *budget) spend(steps int) (enough bool) {
	*b -= budget(steps)
	return *b >= 0
}

// Size returns the bytes of the tables.
func (a *Automaton) Size() int64 { return int64(4*cap(a.Table) + 2*len(a.Bytes) + 4*len(a.Ranges)) }

// required returns the longest text that is plainly part of every match.
func required(re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return exactText(re)
	case syntax.OpRepeat, syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			if own := required(part); len(own) > len(text) && (re.Op != syntax.OpRepeat || re.Min > 0) {
				text = own
			}
		}
	}
	return text
}

// exactText returns the bytes of a literal, or nothing if it matches others too.
func exactText(re *syntax.Regexp) string {
	if text := string(re.Rune); re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, utf8.RuneError) {
		return text
	}
	return ""
}

// Prefix returns bytes that every text starts with in which an expression has a match.
func Prefix(re *syntax.Regexp) string {
	if re.Op == syntax.OpConcat && len(re.Sub) > 1 && re.Sub[0].Op == syntax.OpBeginText {
		return exactText(re.Sub[1])
	}
	return ""
}
