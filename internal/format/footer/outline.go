package footer

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unsafe"
)

// Outline returns a footer from a Many without the contents of its row groups, which are nearly all of its
// size. That is the footer itself if it has none, and nil if they could not be read again one by one.
func (f *File) Outline() *File {
	switch {
	case f.offset == 0:
		return nil
	case f.all == nil && f.some == nil:
		return f
	}
	return f.withSome(nil)
}

func (f *File) withSome(some map[int]*contents) *File {
	part := *f
	part.all, part.some, part.Notes = nil, some, nil
	return &part
}

// RowGroupSize returns about the memory of a row group's contents.
func (f *File) RowGroupSize(rowGroup int) int64 {
	g := &f.groups[rowGroup]
	return int64(g.end-g.start) + int64(unsafe.Sizeof(contents{})) + int64(f.Meta.NumColumns())*int64(unsafe.Sizeof(compactChunk{}))
}

// Only returns a whole footer with the contents of only some row groups. It passes over any that it does not have.
func (f *File) Only(rowGroups []int) *File {
	if f.all == nil {
		return f
	}
	some := make(map[int]*contents, len(rowGroups))
	for _, i := range rowGroups {
		if i < len(f.all) {
			some[i] = &contents{bytes.Clone(f.all[i].data), f.all[i].chunks}
		}
	}
	return f.withSome(some)
}

// ErrOtherFooter says that a file no longer has the footer that an outline is of.
var ErrOtherFooter = errors.New("the file has another footer")

// Load returns an outline with the contents of some row groups, or of all for nil, which it reads from
// its file. It passes over any that it does not have.
func (f *File) Load(r io.ReaderAt, rowGroups []int) (*File, error) {
	wanted := slices.DeleteFunc(slices.Sorted(slices.Values(rowGroups)), func(i int) bool { return i >= len(f.groups) })
	for i := 0; rowGroups == nil && i < len(f.groups); i++ {
		wanted = append(wanted, i)
	}
	some, p := make(map[int]*contents, len(wanted)), newParser()
	for len(wanted) > 0 {
		n := 1 // that lie together
		for n < len(wanted) && wanted[n] <= wanted[n-1]+1 {
			n++
		}
		start := f.groups[wanted[0]].start
		data := make([]byte, f.groups[wanted[n-1]].end-start)
		if err := readFull(r, data, f.offset+int64(start)); err != nil {
			return nil, err
		}
		for _, i := range wanted[:n] {
			g, ok := p.rowGroup(data, int(f.groups[i].start-start))
			if !ok || g.rows != f.groups[i].rows || g.end+start != f.groups[i].end {
				return nil, ErrOtherFooter
			}
			some[i] = &g.contents
		}
		wanted = wanted[n:]
	}
	return f.withSome(some), nil
}
