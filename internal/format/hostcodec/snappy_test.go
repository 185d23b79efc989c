package hostcodec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/snappy"
)

// randomSnappy returns a sound block that uses every form of token, as no encoder does.
func randomSnappy(random *rand.Rand, tokens int) (block []byte, size int) {
	for range tokens {
		length := 1 + random.IntN(1<<random.IntN(7))
		offset := 1 + random.IntN(max(min(size, 1<<random.IntN(17)-1), 1))
		switch form := random.IntN(8); {
		case form == 0 || size == 0:
			width := 1 + random.IntN(4)
			length = 1 + random.IntN(200)
			block = append(block, byte(59+width)<<2)
			block = append(block, binary.LittleEndian.AppendUint32(nil, uint32(length-1))[:width]...)
			block = appendRandom(block, random, length)
		case form <= 2:
			length = min(length, 60)
			block = appendRandom(append(block, byte(length-1)<<2), random, length)
		case form <= 4 && offset < 1<<11:
			length = 4 + length%8
			block = append(block, byte(offset>>8)<<5|byte(length-4)<<2|1, byte(offset))
		case form <= 6:
			block = binary.LittleEndian.AppendUint16(append(block, byte(length-1)<<2|2), uint16(offset))
		default:
			offset = 1 + random.IntN(size)
			block = binary.LittleEndian.AppendUint32(append(block, byte(length-1)<<2|3), uint32(offset))
		}
		size += length
	}
	return append(binary.AppendUvarint(nil, uint64(size)), block...), size
}

func appendRandom(data []byte, random *rand.Rand, n int) []byte {
	for range n {
		data = append(data, byte(random.Uint32()))
	}
	return data
}

// agreeWithSnappy reports whether golang/snappy takes the block, and fails unless Decompress does the same.
func agreeWithSnappy(t *testing.T, block []byte, size int) bool {
	var want []byte
	claimed, err := snappy.DecodedLen(block)
	if err == nil && claimed == size {
		want, err = snappy.Decode(nil, block)
	}
	sound := err == nil && claimed == size
	got, err := decompress(t, sample{codecs.Snappy, block}, size)
	if (err == nil) != sound || sound && !bytes.Equal(got, want) {
		t.Fatalf("golang/snappy accepts: %v; we differ, with error %v, on %d bytes from %x", sound, err, size, block)
	}
	return sound
}

func TestSnappyTokensOfEveryForm(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		if block, size := randomSnappy(random, random.IntN(1<<random.IntN(14))); !agreeWithSnappy(t, block, size) {
			t.Fatal("the block is not sound")
		}
	}
}

func TestDamagedSnappy(t *testing.T) {
	random, verdicts := rand.New(rand.NewPCG(7, 8)), map[bool]int{}
	for range 1500 {
		sound, size := randomSnappy(random, 1+random.IntN(80))
		_, header := binary.Uvarint(sound)
		for range 40 {
			block, size, at := slices.Clone(sound), size, random.IntN(len(sound))
			switch random.IntN(6) {
			case 0:
				block = block[:at+1]
			case 1:
				block = appendRandom(block, random, 1+random.IntN(100))
			case 2:
				size = random.IntN(size + 100)
				block = append(binary.AppendUvarint(nil, uint64(size)), block[header:]...)
			case 3:
				clear(block[at:min(at+4, len(block))])
			case 4:
				copy(block[at:], "\xff\xff\xff\xff\xff")
			default:
				block[at] ^= 1 << random.IntN(8)
			}
			verdicts[agreeWithSnappy(t, block, size)]++
		}
	}
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the damage is one-sided: %v", verdicts)
	}
}

func TestSnappyCopyFromAroundTheFirstByte(t *testing.T) {
	literal := append([]byte{59 << 2}, text(60)...)
	for offset := range byte(64) {
		for length := byte(1); length <= 64; length++ {
			size := 3*60 + int(length)
			block := slices.Concat(binary.AppendUvarint(nil, uint64(size)), literal, []byte{(length-1)<<2 | 2, offset, 0}, literal, literal)
			if agreeWithSnappy(t, block, size) != (offset > 0 && offset <= 60) {
				t.Errorf("offset %d, length %d: wrong verdict", offset, length)
			}
		}
	}
}
