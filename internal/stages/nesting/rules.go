// Package nesting turns repetition and definition levels into Arrow's slots,
// validity and list offsets.
//
// Depth 0 has a slot for each row, and depth d+1 a slot for each element of the
// lists at depth d. With MinDef 0 and 2 at depths 0 and 1:
//
//	rows            [7, null]   []   null   [8]
//	rep              0  1       0    0      0
//	def              3  2       1    0      3
//	slots, depth 0   1  0       1    1      1
//	slots, depth 1   1  1       0    0      1
package nesting

import (
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

const threads = 512

// Levels is a page's expanded levels.
type Levels struct {
	Rep    kernel.Ptr[uint8] // nil if all are 0
	Def    kernel.Ptr[uint8] // nil if all are MaxDef
	MaxDef uint32
}

// Rule says how many slots one definition level makes at one depth.
type Rule struct {
	// Slots is 1 if the level reaches the depth, and otherwise 0, except below a
	// null fixed-size list: Arrow keeps slots for its elements, and Parquet does not.
	Slots uint32
	// Depth is the deepest one, up to the rule's own, that the level reaches. A
	// higher repetition level continues a slot and makes none.
	Depth uint32
}

// MaxSlots stands for every greater number of slots in a Rule.
const MaxSlots = math.MaxInt32

// Rules returns a leaf's rules: a row for each depth, of MaxDef+1 each.
func Rules(leaf *schema.Leaf) []Rule {
	stride := int(leaf.MaxDef) + 1
	rules := make([]Rule, 0, len(leaf.Tiers)*stride)
	for depth, tier := range leaf.Tiers {
		for def := range uint32(stride) {
			rule := Rule{Slots: 1, Depth: uint32(depth)}
			if def < tier.MinDef {
				rule = rules[len(rules)-stride]
				rule.Slots = uint32(min(uint64(rule.Slots)*uint64(tier.Size), MaxSlots))
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

func (r Rule) slots(rep uint8) uint64 {
	if uint32(rep) > r.Depth {
		return 0
	}
	return uint64(r.Slots)
}

// levels is Levels on the CPU.
type levels struct {
	reps, defs []uint8
	maxDef     uint8
}

func (l Levels) first(count uint32) levels {
	return levels{l.Rep.Slice(int(count)), l.Def.Slice(int(count)), uint8(l.MaxDef)}
}

func (l *levels) at(i int) (rep, def uint8) {
	def = l.maxDef
	if i < len(l.reps) {
		rep = l.reps[i]
	}
	if i < len(l.defs) {
		def = l.defs[i]
	}
	return rep, def
}
