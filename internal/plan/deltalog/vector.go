package deltalog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// vector says where a file's deleted rows are. See "Deletion Vector Descriptor Schema".
type vector struct {
	storage, place      string
	offset, size, count int64
}

// HasDeleted reports whether the file has a deletion vector.
func (f *File) HasDeleted() bool { return f.vector != nil }

// Deleted is the positions of a file's deleted rows.
type Deleted struct{ bitmap *roaring64.Bitmap }

// ReadDeleted reads the deletion vector of a file that has one, and so many rows.
func (f *File) ReadDeleted(ctx context.Context, rows int64) (d *Deleted, err error) {
	data, name, err := f.Table.vectorBytes(ctx, f.vector)
	if err == nil {
		d, err = parseVector(data, f.vector.count, rows)
	}
	if err != nil {
		return nil, fmt.Errorf("its deletion vector in %s: %w", name, err)
	}
	return d, nil
}

// Between yields the positions in [from, to), ascending, some at a time. The slice is reused.
func (d *Deleted) Between(from, to int64) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		const most = 1 << 16
		var some []int64
		positions := d.bitmap.Iterator()
		for positions.AdvanceIfNeeded(uint64(from)); positions.HasNext() && positions.PeekNext() < uint64(to); {
			if some = append(some, int64(positions.Next())); len(some) == most {
				if !yield(some) {
					return
				}
				some = some[:0]
			}
		}
		if len(some) > 0 {
			yield(some)
		}
	}
}

// vectorFiles remembers the files of a table's vectors, each of which may hold those of many data files.
type vectorFiles struct {
	store store.Store
	known sync.Map // name -> store.Object
}

// vectorBytes returns a vector, and what to call the place that has it.
func (t *Table) vectorBytes(ctx context.Context, v *vector) (data []byte, name string, err error) {
	const uuidLength = 20 // in Z85
	switch prefix := len(v.place) - uuidLength; {
	case v.storage == "i":
		if data, err = decodeZ85(v.place); err == nil && (v.size < 0 || v.size > int64(len(data))) {
			err = fmt.Errorf("it claims %d bytes, and has %d", v.size, len(data))
		}
		return data[:max(min(v.size, int64(len(data))), 0)], "the log", err
	case v.storage == "p":
		name, _, err = resolver{t.Root, store.IsDisk(t.vectors.store)}.resolve(v.place, "")
	case v.storage == "u" && prefix >= 0:
		if data, err = decodeZ85(v.place[prefix:]); err == nil {
			name = t.Root + strings.TrimPrefix(v.place[:prefix]+"/", "/") + "deletion_vector_" + uuid.UUID(data).String() + ".bin"
		}
	default:
		err = fmt.Errorf("it has the storage type %.20q and the path %.40q", v.storage, v.place)
	}
	if err != nil {
		return nil, "the log", err
	}
	data, err = t.vectors.read(ctx, name, v)
	return data, name, err
}

// read takes a vector from between its size and its checksum. See "Deletion Vector File Storage Format".
func (files *vectorFiles) read(ctx context.Context, name string, v *vector) ([]byte, error) {
	known, ok := files.known.Load(name)
	if !ok {
		object, err := files.store.Stat(ctx, name)
		if err != nil {
			return nil, err
		}
		known, _ = files.known.LoadOrStore(name, object)
	}
	const versionSize, frameSize = 1, 4 + crc32.Size
	object, offset := known.(store.Object), max(v.offset, versionSize)
	if v.size < 0 || offset > object.Size || v.size > object.Size-offset-frameSize {
		return nil, fmt.Errorf("it claims %d bytes at offset %d of a file of %d", v.size, offset, object.Size)
	}
	framed := make([]byte, v.size+frameSize)
	if err := files.store.ReadRange(ctx, object, framed, offset); err != nil {
		return nil, err
	}
	data := framed[4:][:v.size]
	if size := binary.BigEndian.Uint32(framed); int64(size) != v.size {
		return nil, fmt.Errorf("it has %d bytes, where the log says %d", size, v.size)
	}
	if binary.BigEndian.Uint32(framed[4+v.size:]) != crc32.ChecksumIEEE(data) {
		return nil, errors.New("its checksum is wrong")
	}
	return data, nil
}

// The numbers that a vector starts with. See "Deletion Vector Format". The protocol's own example of
// an inline vector has the second, in big-endian order.
const portableMagic, nativeMagic = 1681511377, 1681511376

var errDamagedVector = errors.New("its bitmap is damaged")

// parseVector checks that a vector has a count of positions, all within some rows.
func parseVector(data []byte, count, rows int64) (*Deleted, error) {
	if count < 0 || count > rows {
		return nil, fmt.Errorf("it deletes %d rows, and the file has %d", count, rows)
	}
	portable, ok := asPortable(data)
	const leastBucketSize = 4 + 8
	if !ok || binary.LittleEndian.Uint64(portable) > uint64(len(portable)/leastBucketSize) { // The library would make room for them all.
		return nil, errDamagedVector
	}
	d, last, seen := &Deleted{roaring64.New()}, int64(-1), int64(0)
	unsound := parallel.Guard(func() error { // The library trusts what it has read.
		if _, err := d.bitmap.ReadFrom(bytes.NewReader(portable)); err != nil {
			return err
		}
		for positions := d.bitmap.Iterator(); positions.HasNext() && seen <= count; seen++ {
			position := int64(positions.Next())
			if position <= last {
				return errDamagedVector
			}
			last = position
		}
		return nil
	})
	switch {
	case unsound != nil:
		return nil, errDamagedVector
	case seen != count:
		return nil, fmt.Errorf("it does not have the %d rows that the log says", count)
	case last >= rows:
		return nil, fmt.Errorf("it deletes row %d, and the file has %d rows, which count from 0", last, rows)
	}
	return d, nil
}

// asPortable returns a vector in Roaring's portable form for 64 bits: the number of buckets, and each
// one's key and bitmap. In Delta's native form the keys count up, and each bitmap's size has its place.
func asPortable(data []byte) (portable []byte, ok bool) {
	if len(data) >= 4+8 && binary.LittleEndian.Uint32(data) == portableMagic {
		return data[4:], true
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) < 8 || order.Uint32(data) != nativeMagic {
			continue
		}
		buckets, rest := order.Uint32(data[4:]), data[8:]
		portable = binary.LittleEndian.AppendUint64(nil, uint64(buckets))
		for key := range buckets {
			if len(rest) < 4 || uint64(order.Uint32(rest)) > uint64(len(rest)-4) {
				return nil, false
			}
			end := 4 + int(order.Uint32(rest))
			portable, rest = append(binary.LittleEndian.AppendUint32(portable, key), rest[4:end]...), rest[end:]
		}
		return portable, true
	}
	return nil, false
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 turns each five digits into four bytes, as ZeroMQ's RFC 32 says.
func decodeZ85(text string) (data []byte, _ error) {
	var word uint64
	for i := range len(text) {
		digit := strings.IndexByte(z85Digits, text[i])
		if word = word*85 + uint64(digit); digit < 0 || word>>32 != 0 || len(text)%5 != 0 {
			return nil, fmt.Errorf("%.40q is not Z85", text)
		}
		if i%5 == 4 {
			data, word = binary.BigEndian.AppendUint32(data, uint32(word)), 0
		}
	}
	return data, nil
}
