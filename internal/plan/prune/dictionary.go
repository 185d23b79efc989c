package prune

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/pages"
)

// A dictionary is looked at if it is small, or else a small part of its chunk.
const smallDictionary, largeDictionary = 16 << 10, 8 << 20

// Dictionaries reports whether a row group may have a match, by the dictionaries of the chunks
// whose pages all use one. A request to the file costs as much as some bytes do. Only a failed
// read is an error.
func Dictionaries(b *predicate.Bound, f *footer.File, tree *schema.Tree, rowGroup int, r io.ReaderAt, requestCost int64) (may bool, err error) {
	g := newGroup(f, tree, rowGroup)
	may = b.Holds(func(t *predicate.Test) (passes bool) {
		c := g.column(t)
		if c == nil || err != nil {
			return true
		}
		if passes = c.whole.mayPass(t); passes && c.worthItsDictionary(t, requestCost) {
			passes, err = c.dictionaryMayPass(t, r, requestCost)
		}
		return passes
	})
	return may || err != nil, err
}

func (c *column) worthItsDictionary(t *predicate.Test, requestCost int64) bool {
	s := c.whole
	return c.dictionary && t.Compares() && !c.encrypted && c.leaf.Physical != parquet.Types.Boolean && c.leaf.Physical != parquet.Types.Int96 &&
		(!c.chunk.PagesCounted || c.stored.OnlyDictionary) && c.chunk.Size >= 4*requestCost &&
		(!s.nulls || !t.Null) && (!s.bounded || !t.Passes([]byte(s.low)) && !t.Passes([]byte(s.high))) // A bound is most likely a value.
}

func (c *column) dictionaryMayPass(t *predicate.Test, r io.ReaderAt, requestCost int64) (bool, error) {
	d, err := c.dictionaryOf(r)
	if err != nil || d.entries == nil || c.anyPasses(t, d.entries, d.count) {
		return true, err
	}
	// The pages' own headers are surer than the footer's account of them.
	if c.inList() {
		h, err := readHeaders(r, &c.chunk, c.chunk.Values, func() int64 { return requestCost }, nil)
		return h == nil && !c.stored.OnlyDictionary || h != nil && slices.Contains(h.indexed, false), err
	}
	key := chunkKey{c.rowGroup, c.leaf.Column}
	h := notedPages(c.file, key, c.rows)
	if h == nil || h.indexed == nil {
		if h, err = readHeaders(r, &c.chunk, c.rows, func() int64 { return requestCost }, nil); h == nil {
			return !c.stored.OnlyDictionary, err
		}
		notePages(c.file, key, h)
	}
	return slices.Contains(h.indexed, false), nil
}

// dictionary is a chunk's.
type dictionary struct {
	entries []byte // PLAIN values, or nil if they cannot be had
	count   int
}

func (c *column) dictionaryOf(r io.ReaderAt) (*dictionary, error) {
	if c.noted != nil {
		if d := c.noted.dictionary.Load(); d != nil {
			return d, nil
		}
	}
	page, entries, err := c.readDictionary(r)
	d := &dictionary{entries, int(page.Values)}
	if err == nil && len(entries) <= 4*smallDictionary && c.mayNote(int64(len(entries))+64) {
		c.noted.dictionary.Store(d)
	}
	return d, err
}

// readDictionary returns the chunk's dictionary page and its PLAIN values, or nil.
func (c *column) readDictionary(r io.ReaderAt) (_ pages.Header, entries []byte, _ error) {
	most, size := max(min(c.chunk.Size/4, largeDictionary), smallDictionary), c.chunk.DictionarySize
	if size == 0 { // Some writers do not say where it ends.
		size = min(c.chunk.Size, smallDictionary)
	}
	if size > most {
		return pages.Header{}, nil, nil
	}
	data := make([]byte, size)
	if _, err := r.ReadAt(data, c.chunk.Offset); err != nil {
		return pages.Header{}, nil, err
	}
	found, _ := pages.NewScanner(c.chunk.Chunk, true).Feed(nil, data) // The read itself reports any damage.
	if len(found) == 0 {
		return pages.Header{}, nil, nil
	}
	page, plain := found[0], found[0].Encoding == parquet.Encodings.Plain || found[0].Encoding == parquet.Encodings.PlainDict
	if page.Kind != pages.Dictionary || page.Damaged || !plain || page.DecodedSize > largeDictionary {
		return pages.Header{}, nil, nil
	}
	entries = make([]byte, page.DecodedSize)
	if hostcodec.Decompress(c.chunk.Codec, entries, data[page.Body-c.chunk.Offset:][:page.StoredSize]) != nil {
		entries = nil
	}
	return page.Header, entries, nil
}

// anyPasses reports whether any of some PLAIN values passes a test, or cannot be read.
func (c *column) anyPasses(t *predicate.Test, plain []byte, count int) bool {
	var buffer []byte
	asStored := c.leaf.Widening == nil && c.sure == ""
	for range count {
		size := uint64(c.leaf.Width)
		if c.leaf.Physical == parquet.Types.ByteArray && len(plain) >= 4 {
			size, plain = uint64(binary.LittleEndian.Uint32(plain)), plain[4:]
		} else if size == 0 {
			return true
		}
		if size > uint64(len(plain)) {
			return true
		}
		key := plain[:size]
		switch plain = plain[size:]; {
		case c.domain.Order == predicate.Bytewise:
		case asStored && !c.bigEndian() && c.domain.Width <= len(key): // A narrow integer is its low bytes.
			buffer = c.domain.AppendKey(buffer[:0], key[:c.domain.Width])
			key = buffer
		default:
			text, ok := c.key(key)
			if key = []byte(text); !ok {
				return true
			}
		}
		if t.Passes(key) {
			return true
		}
	}
	return false
}
