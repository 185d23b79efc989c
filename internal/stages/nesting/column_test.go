package nesting

import (
	"math/rand/v2"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// arrayShape describes the array at one depth: a list, or at the last depth the leaf.
type arrayShape struct {
	nulls   float64 // the chance of one, or 0 if the array is required
	size    int     // of a fixed-size list, or 0
	longest int     // of any other list
}

var layouts = map[string][]arrayShape{
	"flat":                        {{nulls: 0.3}},
	"list":                        {{nulls: 0.1, longest: 6}, {nulls: 0.1}},
	"required list of required":   {{longest: 2}, {}},
	"long lists":                  {{nulls: 0.2, longest: 6000}, {nulls: 0.01}},
	"lists of lists of lists":     {{nulls: 0.1, longest: 3}, {longest: 3}, {nulls: 0.2, longest: 3}, {nulls: 0.5}},
	"fixed-size list of no nulls": {{size: 3}, {}},
	"null fixed-size lists":       {{nulls: 0.3, size: 40}, {nulls: 0.1}},
	"fixed-size lists of lists":   {{nulls: 0.3, size: 2}, {nulls: 0.2, size: 3}, {nulls: 0.1, longest: 2}, {}},
	"list of fixed-size lists":    {{longest: 3}, {nulls: 0.5, size: 2}, {nulls: 0.1}},
}

// column is random rows, made both as Arrow arrays and as levels. Nothing here
// derives one from the other, as the stages do.
type column struct {
	tiers []arrayShape
	leaf  schema.Leaf
	defAt []uint32 // the level from which a slot is valid, by depth

	valid   [][]bool   // by depth
	offsets [][]uint64 // by depth, without the last

	rep, def []uint8
	before   [][]uint64 // the slots at each depth before each level, and after the last
}

// newColumn makes whole rows until there are at least count levels.
func newColumn(r *rand.Rand, tiers []arrayShape, count int) *column {
	c := &column{
		tiers: tiers, valid: make([][]bool, len(tiers)), offsets: make([][]uint64, len(tiers)),
		before: [][]uint64{make([]uint64, len(tiers))},
	}
	var next schema.Tier
	for _, t := range tiers {
		def := next.MinDef
		if t.nulls > 0 {
			def++
		}
		c.leaf.Tiers, c.leaf.MaxDef, c.defAt = append(c.leaf.Tiers, next), uint8(def), append(c.defAt, def)
		next = schema.Tier{MinDef: def + 1, Size: uint32(t.size)}
	}
	for len(c.def) < count {
		c.add(r, 0, 0)
	}
	return c
}

func (c *column) add(r *rand.Rand, depth int, rep uint8) {
	t := c.tiers[depth]
	if r.Float64() < t.nulls {
		c.addNull(depth)
		c.addLevel(rep, c.defAt[depth]-1)
		return
	}
	c.addSlot(depth, true)
	length := t.size + r.IntN(t.longest+1)
	if length == 0 { // an empty list, or the leaf
		c.addLevel(rep, c.defAt[depth])
	}
	for range length {
		c.add(r, depth+1, rep)
		rep = uint8(depth + 1)
	}
}

func (c *column) addNull(depth int) {
	c.addSlot(depth, false)
	for range c.tiers[depth].size {
		c.addNull(depth + 1)
	}
}

func (c *column) addSlot(depth int, valid bool) {
	c.valid[depth] = append(c.valid[depth], valid)
	if c.isList(depth) {
		c.offsets[depth] = append(c.offsets[depth], uint64(len(c.valid[depth+1])))
	}
}

func (c *column) isList(depth int) bool { return depth < len(c.tiers)-1 }

func (c *column) addLevel(rep uint8, def uint32) {
	slots := make([]uint64, len(c.tiers))
	for depth := range slots {
		slots[depth] = uint64(len(c.valid[depth]))
	}
	c.rep, c.def, c.before = append(c.rep, rep), append(c.def, uint8(def)), append(c.before, slots)
}

// values counts those among levels [from, to).
func (c *column) values(from, to int) (n uint32) {
	for _, def := range c.def[from:to] {
		if def == c.leaf.MaxDef {
			n++
		}
	}
	return n
}

// put makes a page of levels [from, to), without a stream that says nothing.
func (c *column) put(r *kerneltest.Rig, from, to int) Levels {
	l := Levels{MaxDef: uint32(c.leaf.MaxDef)}
	if c.isList(0) {
		l.Rep = kerneltest.Put(r, c.rep[from:to]...)
	}
	if int(c.values(from, to)) < to-from {
		l.Def = kerneltest.Put(r, c.def[from:to]...)
	}
	return l
}

func (c *column) putRules(r *kerneltest.Rig) kernel.Ptr[Rule] {
	return kerneltest.Put(r, Rules(&c.leaf)...)
}

// tile is the levels that a block takes at a time.
const tile = 32 * threads
