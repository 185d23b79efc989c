package prune

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Audit compares a file's statistics, page indexes and bloom filters with its values. It does not
// see the columns that a VARIANT is shredded into.
type Audit struct {
	file     *footer.File
	r        io.ReaderAt
	columns  []*audited
	rowGroup int   // that holds the next row, once row is before its end
	row      int64 // in it
}

// Finding is something that a file says about a column, and by which a filter could lose rows.
type Finding struct {
	Column   string
	RowGroup int    // the first that has it
	What     string // such as "minimum or maximum"
	Ignored  bool   // reads do not believe it, in any row group
}

var claimNames = map[claims]string{
	chunkBounds: "minimum or maximum", chunkNulls: "null count", pageBounds: "page index's minimum or maximum",
	pageNulls: "page index's null count", bloomClaims: "bloom filter", offsetIndex: "offset index",
}

// audited is one column, in the row group that an Audit has reached.
type audited struct {
	node *schema.Node
	path []int // of fields, from the record down

	// The chunk's claims as they are written, and as reads take them. Both are nil if it makes none.
	written, believed *column
	bloom             []byte
	probed            map[uint64]struct{} // hashes of values as Arrow holds them
	findings          []Finding
}

// NewAudit returns an audit of a read of all rows with a tree.
func NewAudit(f *footer.File, tree *schema.Tree, r io.ReaderAt) *Audit {
	a := &Audit{file: f, r: r, rowGroup: -1}
	a.addColumns(tree.Fields, nil)
	return a
}

func (a *Audit) addColumns(nodes []*schema.Node, above []int) {
	for i, node := range nodes {
		switch path := append(slices.Clip(above), i); {
		case node.Derived != nil:
		case node.Leaf != nil:
			a.columns = append(a.columns, &audited{node: node, path: path})
		default:
			a.addColumns(node.Children, path)
		}
	}
}

// Add takes the read's next record. Only a failed read of the file is an error.
func (a *Audit) Add(record arrow.RecordBatch) error {
	for from := int64(0); from < record.NumRows(); {
		for a.rowGroup < 0 || a.row == a.file.Rows(a.rowGroup) {
			a.rowGroup, a.row = a.rowGroup+1, 0
		}
		rows := min(record.NumRows()-from, a.file.Rows(a.rowGroup)-a.row)
		err := parallel.For(len(a.columns), func(i int) error {
			c := a.columns[i]
			if a.row == 0 {
				if err := c.open(a.file, a.rowGroup, a.r); err != nil {
					return err
				}
			}
			if c.written != nil {
				c.compare(valuesOf(record, c.path, from-a.row, c.written.domain), Range{a.row, a.row + rows})
			}
			return nil
		})
		if err != nil {
			return err
		}
		from, a.row = from+rows, a.row+rows
	}
	return nil
}

// Findings returns what is wrong in the rows so far, in the order of the columns.
func (a *Audit) Findings() (findings []Finding) {
	for _, c := range a.columns {
		findings = append(findings, c.findings...)
	}
	return findings
}

func (c *audited) open(f *footer.File, rowGroup int, r io.ReaderAt) error {
	c.written, c.believed = newColumn(f, rowGroup, c.node, true), newColumn(f, rowGroup, c.node, false)
	if c.bloom, c.probed = nil, map[uint64]struct{}{}; c.written == nil || c.written.encrypted {
		return nil
	}
	reads := newReads(f, r)
	c.written.wantIndex(reads)
	c.believed.wantIndex(reads)
	c.wantBloom(reads)
	if !c.written.inList() { // The header of a list's page need not say its rows.
		wantLocations(reads, f, rowGroup, c.node.Leaf, func(_ footer.Bytes, locations []location) { c.wantHeaders(reads, locations) })
	}
	return reads.finish()
}

func (c *audited) wantBloom(r *reads) {
	whole := c.written.stored.BloomFilter
	r.want(footer.Bytes{Offset: whole.Offset, Size: min(bloomHeaderMax, r.fileSize-whole.Offset)}, func(head []byte) {
		if start, size, ok := bloomHeader(head); ok && (whole.Size == 0 || whole.Size == start+size) {
			r.want(footer.Bytes{Offset: whole.Offset + start, Size: size}, func(data []byte) { c.bloom = data })
		}
	})
}

// wantHeaders compares the offset index's rows with the pages' own counts.
func (c *audited) wantHeaders(r *reads, locations []location) {
	const usualHeader = 1 << 10
	for _, l := range locations {
		r.want(footer.Bytes{Offset: l.Offset, Size: min(l.Size, usualHeader)}, func(data []byte) {
			header, _, err := pages.ParseHeader(data)
			if !errors.Is(err, io.ErrUnexpectedEOF) && (err != nil || int64(header.Values) != l.rows.To-l.rows.From) {
				c.note(offsetIndex, offsetIndex)
			}
		})
	}
}

// compare goes over some rows of the row group, a page at a time.
func (c *audited) compare(v *values, rows Range) {
	written, believed := c.written.pages(), c.believed.pages()
	for page := 0; rows.From < rows.To; page++ {
		part := rows
		if written != nil {
			page = max(page, holding(c.written.locations, rows.From))
			part.To = min(part.To, c.written.locations[page].rows.To)
		}
		actual := v.summarize(part)
		c.note(c.written.whole.leavesOut(actual, chunkBounds, chunkNulls), c.believed.whole.leavesOut(actual, chunkBounds, chunkNulls))
		if believed != nil {
			c.note(written[page].leavesOut(actual, pageBounds, pageNulls), believed[page].leavesOut(actual, pageBounds, pageNulls))
		} else if written != nil {
			c.note(written[page].leavesOut(actual, pageBounds, pageNulls), 0)
		}
		if c.bloom != nil && !c.inBloom(v, part) {
			c.note(bloomClaims, bloomClaims&^c.believed.distrusted)
		}
		rows.From = part.To
	}
}

// leavesOut returns the claims by which a summary denies some of the actual values.
func (s summary) leavesOut(actual summary, bounds, nulls claims) (wrong claims) {
	if actual.nulls && !s.nulls || actual.values && !s.values {
		wrong |= nulls
	}
	if s.bounded && (actual.nans && !s.nans || actual.bounded && (actual.low < s.low || actual.high > s.high)) {
		wrong |= bounds
	}
	return wrong
}

func (c *audited) inBloom(v *values, rows Range) bool {
	const mostRemembered = 1 << 16
	has := func(form []byte) bool {
		hash := xxhash.Sum64(form)
		return inBlock(c.bloom[blockOf(hash, int64(len(c.bloom))):], uint32(hash))
	}
	for from, to := range v.runs(rows) {
		for i := from; i < to; i++ {
			hash := xxhash.Sum64(v.at(i))
			if _, ok := c.probed[hash]; ok {
				continue
			}
			if len(c.probed) < mostRemembered {
				c.probed[hash] = struct{}{}
			}
			if forms, ok := c.written.plain(v.key(v.at(i))); ok && !slices.ContainsFunc(forms, has) {
				return false
			}
		}
	}
	return true
}

// note records wrong claims, of which reads believe some.
func (c *audited) note(wrong, believed claims) {
	for claim := claims(1); claim <= wrong; claim <<= 1 {
		if wrong&claim == 0 {
			continue
		}
		i := slices.IndexFunc(c.findings, func(f Finding) bool { return f.What == claimNames[claim] })
		if i < 0 {
			i, c.findings = len(c.findings), append(c.findings, Finding{c.node.Leaf.Path, c.written.rowGroup, claimNames[claim], true})
		}
		c.findings[i].Ignored = c.findings[i].Ignored && believed&claim == 0
	}
}
