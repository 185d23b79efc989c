package dataset

import (
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// extension is an option that a split's bytes have only if it is in use.
type extension struct {
	used  func(*Split) bool
	write func(*encoder, *Split) // or nil if it has no content
	read  func(*decoder, *Split)
}

// allExtensions is indexed by their tags, which never change.
var allExtensions = []extension{
	flag(func(c *common) *bool { return &c.query.NoStatistics }),
	flag(func(c *common) *bool { return &c.query.Schema.StoredCalendar }),
	{
		used:  func(s *Split) bool { return s.query.Limit != math.MaxInt64 },
		write: func(e *encoder, s *Split) { e.number(s.query.Limit) },
		read:  func(d *decoder, s *Split) { s.query.Limit = d.number(math.MaxInt64) },
	},
	{used: hasRuns, write: writeRuns, read: readRuns},
	flag(func(c *common) *bool { return &c.query.Views }),
	{used: func(*Split) bool { return false }, read: func(d *decoder, _ *Split) { d.declared = true }},
	name(func(c *common) *string { return &c.query.Positions }),
	name(func(c *common) *string { return &c.query.FileNames }),
	{used: func(s *Split) bool { return s.query.Schema.Matching != nil }, write: writeMatching, read: readMatching},
	{
		used:  func(s *Split) bool { return s.query.Offset != 0 },
		write: func(e *encoder, s *Split) { e.number(s.query.Offset) },
		read:  func(d *decoder, s *Split) { s.query.Offset = d.number(math.MaxInt64) },
	},
	{used: func(s *Split) bool { return len(s.query.Schema.Int96Units) > 0 }, write: writeInt96Units, read: readInt96Units},
	{used: hasMappings, write: writeMappings, read: readMappings},
	{used: func(s *Split) bool { return s.query.Paths != nil }, write: writePaths, read: readPaths},
}

// writePaths writes: strict [path]. The schema has their types.
func writePaths(e *encoder, s *Split) {
	e.boolean(s.query.StrictPaths)
	e.count(len(s.query.Paths))
	for _, path := range s.query.Paths {
		e.text(path.Text)
	}
}

func readPaths(d *decoder, s *Split) {
	s.query.StrictPaths = d.boolean()
	for _, text := range d.texts() {
		fields, ok := s.output.FieldsByName(text)
		if !ok {
			d.fail(errDamagedSplit)
			return
		}
		s.query.Paths = append(s.query.Paths, predicate.PathColumn{Text: text, Type: fields[0].Type})
	}
	d.fail(s.query.checkPaths())
}

func writeInt96Units(e *encoder, s *Split) {
	units := s.query.Schema.Int96Units
	e.count(len(units))
	for _, path := range slices.Sorted(maps.Keys(units)) {
		e.text(path)
		e.number(int64(units[path]))
	}
}

func readInt96Units(d *decoder, s *Split) {
	s.query.Schema.Int96Units = map[string]arrow.TimeUnit{}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		path := d.text()
		s.query.Schema.Int96Units[path] = arrow.TimeUnit(d.number(int64(arrow.Nanosecond)))
	}
}

func hasMappings(s *Split) bool {
	return slices.ContainsFunc(s.files, func(f splitFile) bool { return f.mapping != nil })
}

// writeMappings writes a number for each file: 0 if it has no mapping, and otherwise that of its
// mapping, counted from 1. The first file of each is followed by: by-id [name stored id+1 [...]].
func writeMappings(e *encoder, s *Split) {
	known := []*schema.Mapping{nil}
	for _, f := range s.files {
		if i := slices.Index(known, f.mapping); i >= 0 {
			e.count(i)
			continue
		}
		e.count(len(known))
		e.boolean(f.mapping.ByID)
		e.mappedFields(f.mapping.Fields)
		known = append(known, f.mapping)
	}
}

func (e *encoder) mappedFields(fields []schema.MappedField) {
	e.count(len(fields))
	for _, f := range fields {
		e.text(f.Name)
		e.text(f.Stored)
		e.number(int64(f.ID) + 1)
		e.mappedFields(f.Members)
	}
}

func readMappings(d *decoder, s *Split) {
	known := []*schema.Mapping{nil}
	for i := range s.files {
		n := int(d.number(int64(len(known))))
		if n == len(known) {
			known = append(known, &schema.Mapping{ByID: d.boolean(), Fields: d.mappedFields(2 * limit.Default.Depth)})
		}
		s.files[i].mapping = known[n]
	}
}

func (d *decoder) mappedFields(depthLeft int) (fields []schema.MappedField) {
	if depthLeft < 0 {
		d.fail(errDamagedSplit)
	}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		fields = append(fields, schema.MappedField{Name: d.text(), Stored: d.text(), ID: int32(d.number(1<<31) - 1), Members: d.mappedFields(depthLeft - 1)})
	}
	return fields
}

func hasRuns(s *Split) bool {
	return slices.ContainsFunc(s.files, func(f splitFile) bool {
		return slices.ContainsFunc(f.ranges, func(r splitRange) bool { return r.runs != nil })
	})
}

// writeRuns writes a list for each range, of how many rows to pass over and to keep in turn. An
// empty one keeps all.
func writeRuns(e *encoder, s *Split) {
	for _, f := range s.files {
		for _, r := range f.ranges {
			e.count(len(r.runs) / 2)
			last := r.from
			for _, edge := range r.runs {
				e.number(edge - last)
				last = edge
			}
		}
	}
}

func readRuns(d *decoder, s *Split) {
	for _, f := range s.files {
		for i := range f.ranges {
			r := &f.ranges[i]
			r.runs = nil
			for n, last := d.count(), r.from; n > 0 && d.err == nil; n-- {
				start := last + d.number(r.to-last)
				if last = start + d.number(r.to-start); last == start {
					d.fail(errDamagedSplit)
				}
				r.runs = append(r.runs, start, last)
			}
		}
	}
}

// writeMatching writes: ignore-case [id] has-names [id [name]] [path default].
func writeMatching(e *encoder, s *Split) {
	m := s.query.Schema.Matching
	e.boolean(m.IgnoreCase)
	e.count(len(m.IDs))
	for _, id := range m.IDs {
		e.count(id)
	}
	e.boolean(m.Names != nil)
	ids := slices.DeleteFunc(slices.Compact(slices.Clone(m.IDs)), func(id int) bool { return m.Names[id] == nil })
	e.count(len(ids))
	for _, id := range ids {
		e.count(id)
		e.texts(m.Names[id])
	}
	defaults := s.query.Given.Defaults
	e.count(len(defaults))
	for _, path := range slices.Sorted(maps.Keys(defaults)) {
		e.text(path)
		e.text(defaults[path])
	}
}

func readMatching(d *decoder, s *Split) {
	m := &schema.Matching{IgnoreCase: d.boolean(), Names: map[int][]string{}}
	s.query.Given.Defaults = map[string]string{}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		m.IDs = append(m.IDs, int(d.number(math.MaxInt32)))
	}
	hasNames := d.boolean()
	for n := d.count(); n > 0 && d.err == nil; n-- {
		id := int(d.number(math.MaxInt32))
		m.Names[id] = d.texts()
	}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		path := d.text()
		s.query.Given.Defaults[path] = d.text()
	}
	if s.query.Schema.Matching = m; !hasNames {
		m.Names = nil
	}
}

func flag(field func(*common) *bool) extension {
	return extension{
		used: func(s *Split) bool { return *field(s.common) },
		read: func(_ *decoder, s *Split) { *field(s.common) = true },
	}
}

func name(field func(*common) *string) extension {
	return extension{
		used:  func(s *Split) bool { return *field(s.common) != "" },
		write: func(e *encoder, s *Split) { e.text(*field(s.common)) },
		read:  func(d *decoder, s *Split) { *field(s.common) = d.text() },
	}
}

// extensions returns the tags of those that the split uses.
func (s *Split) extensions() (tags []int) {
	for tag, x := range allExtensions {
		if x.used(s) {
			tags = append(tags, tag)
		}
	}
	return tags
}
