package nesting

import (
	"math/bits"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// This file holds the CPU's fast paths. They turn a block of levels into masks,
// with a bit for each level, and leave to the plain loops whatever that cannot
// express: fixed-size lists, levels above 127, and the last few of a page.

const block = 64

// cutoff is a row of rules under which a level makes one slot or none.
type cutoff struct {
	minDef, depth uint32
}

// maskable reports whether each level leaves its byte's top bit free.
func (l *levels) maskable() bool { return l.maxDef < 0x80 }

// cutoff returns the cutoff that says the same as a row of rules, if one does.
func (l *levels) cutoff(rules []Rule) (cutoff, bool) {
	first := slices.IndexFunc(rules, func(r Rule) bool { return r.Slots > 0 })
	if first < 0 || !l.maskable() {
		return cutoff{}, false
	}
	depth := rules[first].Depth
	uneven := slices.ContainsFunc(rules[first:], func(r Rule) bool { return r != Rule{Slots: 1, Depth: depth} })
	return cutoff{uint32(first), depth}, !uneven
}

// slotMask marks the levels of the block at i that make a slot.
func (l *levels) slotMask(i int, t cutoff) uint64 {
	return l.defMask(i, t.minDef) &^ l.repMask(i, t.depth+1)
}

// defMask marks the definition levels of the block at i that reach least.
func (l *levels) defMask(i int, least uint32) uint64 {
	switch {
	case least > uint32(l.maxDef):
		return 0
	case l.defs == nil || least == 0:
		return 1<<block - 1
	}
	return atLeast((*[block]uint8)(l.defs[i:]), least)
}

// repMask marks the repetition levels of the block at i that reach least, which is not 0.
func (l *levels) repMask(i int, least uint32) uint64 {
	if l.reps == nil {
		return 0
	}
	return atLeast((*[block]uint8)(l.reps[i:]), least)
}

// countBlocks counts the slots of the first done levels, which are at most end.
func (l *levels) countBlocks(rules []Rule, end int) (total uint64, done int) {
	t, ok := l.cutoff(rules)
	for ; ok && done+block <= end; done += block {
		total += uint64(bits.OnesCount64(l.slotMask(done, t)))
	}
	return total, done
}

// nestBlocks returns how many levels, from the first, it finds to nest.
func (l *levels) nestBlocks(rules []Rule, stride int) (done int) {
	if !l.maskable() {
		return 0
	}
	done = len(l.reps) / block * block
	for depth := uint32(1); int(depth)*stride < len(rules); depth++ {
		row := rules[int(depth)*stride:][:stride]
		minDef := uint32(slices.IndexFunc(row, func(r Rule) bool { return r.Depth == depth }))
		for i, before := 0, uint64(1); i < done; i += block {
			reaches := l.defMask(i, minDef)
			if l.repMask(i, depth)&^(reaches&(reaches<<1|before)) != 0 {
				return 0
			}
			before = reaches >> (block - 1)
		}
	}
	return done
}

// blocks builds as many whole blocks as it can.
func (b *builder) blocks() {
	job, l := b.job, &b.levels
	own, ok := l.cutoff(b.rules)
	var child cutoff
	if ok && b.childRules != nil {
		child, ok = l.cutoff(b.childRules)
	}
	if !ok || job.FixedSize {
		return
	}
	for ; b.level+block <= int(job.To); b.level += block {
		slots := l.slotMask(b.level, own)
		if job.Validity != 0 || job.MapKey {
			valid := l.defMask(b.level, job.Def)
			if job.MapKey && slots&^valid != 0 {
				return
			}
			packed := extract(valid, slots)
			b.validity.set(b.slot, uint32(packed))
			b.validity.set(b.slot+32, uint32(packed>>32))
		}
		if b.childRules != nil {
			children := l.slotMask(b.level, child)
			if job.Offsets.Large {
				setOffsets[uint64](b, slots, children)
			} else {
				setOffsets[uint32](b, slots, children)
			}
			b.child += uint64(bits.OnesCount64(children))
		}
		b.slot += uint64(bits.OnesCount64(slots))
	}
}

// extract packs the bits of word that are under a mask into its low end.
func extract(word, mask uint64) uint64 {
	if mask == 1<<block-1 {
		return word
	}
	packed := uint64(1)<<bits.OnesCount64(mask) - 1
	for zeros := mask &^ word; zeros != 0; zeros &= zeros - 1 {
		packed &^= 1 << bits.OnesCount64(mask&belowLowest(zeros))
	}
	return packed
}

func setOffsets[T uint32 | uint64](b *builder, slots, children uint64) {
	offsets := kernel.Ptr[T](b.job.Offsets.Data).Add(int64(b.slot)).Slice(bits.OnesCount64(slots))
	first := T(b.child)
	for i := range offsets {
		offsets[i] = first + T(bits.OnesCount64(children&belowLowest(slots)))
		slots &= slots - 1
	}
}

// belowLowest returns ones below the lowest one of a mask.
func belowLowest(mask uint64) uint64 { return (mask - 1) &^ mask }
