package hostcodec

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"testing"
)

// randomDeflate returns a stream of literals, and of matches of every length that are near and far.
func randomDeflate(t *testing.T, random *rand.Rand, size int) (stream, plain []byte) {
	for alphabet := 1 << random.IntN(9); len(plain) < size; {
		for range 1 + random.IntN(4) {
			plain = append(plain, byte(random.IntN(1+random.IntN(alphabet))))
		}
		distance := 1 + random.IntN(min(len(plain), 4<<random.IntN(14)))
		for range random.IntN(5 << random.IntN(8)) {
			plain = append(plain, plain[len(plain)-distance])
		}
	}
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, random.IntN(12)-2)
	if _, err := w.Write(plain[:size]); err != nil || w.Close() != nil {
		t.Fatal("cannot compress:", err)
	}
	return out.Bytes(), plain[:size]
}

func TestInflateAgreesWithTheStandardLibraryWithAndWithoutAssembly(t *testing.T) {
	fastest := fastTokens
	defer func() { fastTokens = fastest }()
	random := rand.New(rand.NewPCG(11, 12))
	for i := range 300 {
		stream, plain := randomDeflate(t, random, random.IntN(100<<random.IntN(11)))
		for damage := range 4 {
			want, wantErr := io.ReadAll(flate.NewReader(bytes.NewReader(stream)))
			valid := wantErr == nil && len(want) <= len(plain)
			for _, fastTokens = range []tokenDecoder{commonTokens, fastest} {
				got := make([]byte, len(plain))
				n, _, err := inflate(got, stream)
				if (err == nil) != valid || valid && !bytes.Equal(got[:n], want) {
					t.Fatalf("stream %d with %d bits flipped: %d bytes and %v, want %d and %v", i, damage, n, err, len(want), wantErr)
				}
			}
			stream[random.IntN(len(stream))] ^= 1 << random.IntN(8)
		}
	}
}
