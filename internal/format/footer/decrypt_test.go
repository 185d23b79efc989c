package footer

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/pages"
)

const (
	footerKey = "0123456789012345"
	columnKey = "1234567890123450"
)

// module returns the encrypted module at the start of data.
func module(data []byte) []byte { return data[:lengthSize+binary.LittleEndian.Uint32(data)] }

// retriever panics for an unknown key, as arrow-go's do, and is not thread-safe.
type retriever struct {
	keys  map[string]string
	calls int
}

func (r *retriever) GetKey(id []byte) string {
	r.calls++
	key, ok := r.keys[string(id)]
	if !ok {
		panic("no such key")
	}
	return key
}

type verifier string

func (v verifier) Verify(prefix string) {
	if prefix != string(v) {
		panic("another file")
	}
}

func TestEncryptedCorpus(t *testing.T) {
	aes256 := map[string]string{"kf": "01234567890123456789012345678901"}
	for i := range 8 {
		aes256["kc"+string(rune('1'+i))] = "1234567890123456789012345678901" + string(rune('2'+i))
	}
	for folder, keys := range map[string]map[string]string{
		"":       {"kf": footerKey, "kc1": columnKey, "kc2": "1234567890123451"},
		"aes256": aes256,
	} {
		shared := parquet.NewFileDecryptionProperties(parquet.WithKeyRetriever(&retriever{keys: keys}))
		for _, path := range must(filepath.Glob(testenv.Shared(t, "corpus", "encrypted", folder) + "/*.encrypted")) {
			if strings.Contains(path, "external_key_material") {
				continue // its keys are wrapped by a key management service
			}
			t.Run(filepath.Join(folder, filepath.Base(path)), func(t *testing.T) {
				properties := shared
				if strings.Contains(path, "disable_aad_storage") {
					properties = shared.Clone("tester")
				}
				data := must(os.ReadFile(path))
				f, err := open(data, properties)
				check(t, err)
				if walk(t, f, data) == 0 {
					t.Error("no page was decrypted")
				}
			})
		}
	}
}

// encrypted returns the sample with column b encrypted under its own key.
func encrypted(t *testing.T, options ...parquet.EncryptOption) []byte {
	b := parquet.NewColumnEncryptionProperties("b", parquet.WithKey(columnKey), parquet.WithKeyID("kc"))
	options = append(options, parquet.WithFooterKeyID("kf"), parquet.WithEncryptedColumns(parquet.ColumnPathToEncryptionPropsMap{"b": b}))
	return sample(t, parquet.WithDictionaryDefault(false),
		parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(footerKey, options...)))
}

func keysOf(footer, b string, options ...parquet.FileDecryptionOption) *parquet.FileDecryptionProperties {
	columns := parquet.ColumnPathToDecryptionPropsMap{"b": parquet.NewColumnDecryptionProperties("b", parquet.WithDecryptKey(b))}
	return parquet.NewFileDecryptionProperties(append(options, parquet.WithFooterKey(footer), parquet.WithColumnKeys(columns))...)
}

func TestDecryptedValues(t *testing.T) {
	properties := keysOf(footerKey, columnKey)
	for name, data := range map[string][]byte{
		"GCM":              encrypted(t),
		"CTR":              encrypted(t, parquet.WithAlg(parquet.AesCtr)),
		"plaintext footer": encrypted(t, parquet.WithPlaintextFooter(), parquet.WithAadPrefix("prefix")),
	} {
		theirs := parquet.NewReaderProperties(nil)
		theirs.FileDecryptProps = properties
		meta := must(file.NewParquetReader(bytes.NewReader(data), file.WithReadProps(theirs))).MetaData()
		for _, f := range []*File{must(open(data, properties)), must(Adopt(meta, int64(len(data))))} {
			chunk := must(f.Chunk(1, leaves(f)[1]))
			header := module(data[chunk.Offset:])
			must(chunk.Decryptor.Header(header, 0))
			body, err := chunk.Decryptor.Body(module(data[chunk.Offset+int64(len(header)):]), 0)
			if want := []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}; err != nil || !bytes.Equal(body, want) {
				t.Errorf("%s: got %v, %v", name, body, err)
			}
			for _, ordinal := range []int{-1, 1, 1 << 16} {
				if _, err := chunk.Decryptor.Header(header, ordinal); err == nil {
					t.Errorf("%s: page 0 passed for page %d", name, ordinal)
				}
			}
		}
	}
}

func TestMissingKeys(t *testing.T) {
	const option = limit.WithDecryption
	refusing := parquet.WithKeyRetriever(&retriever{})
	for _, properties := range []*parquet.FileDecryptionProperties{nil, keysOf("", ""), keysOf("", "", refusing), keysOf("short", "")} {
		_, err := open(encrypted(t), properties)
		wantOption(t, err, option, "footer")
	}
	for _, properties := range []*parquet.FileDecryptionProperties{nil, keysOf(footerKey, ""), keysOf(footerKey, "", refusing)} {
		f := must(open(encrypted(t, parquet.WithPlaintextFooter()), properties))
		if chunk, err := f.Chunk(0, leaves(f)[0]); err != nil || chunk.Decryptor != nil {
			t.Errorf("the plain column gave %+v, %v", chunk, err)
		}
		_, err := f.Chunk(0, leaves(f)[1])
		wantOption(t, err, option, `column "b"`)
	}
	_, err := open(encrypted(t, parquet.WithAadPrefix("p"), parquet.DisableAadPrefixStorage()), keysOf(footerKey, ""))
	wantOption(t, err, option, "AAD prefix")
	_, err = open(sample(t), keysOf(footerKey, ""))
	wantOption(t, err, option, "not encrypted")
	must(open(sample(t), keysOf(footerKey, "", parquet.WithPlaintextAllowed())))
}

func TestWrongKeysAndPrefixes(t *testing.T) {
	prefixed := encrypted(t, parquet.WithAadPrefix("p"))
	signed := encrypted(t, parquet.WithPlaintextFooter())
	tampered := bytes.Replace(signed, []byte("schema"), []byte("scheme"), 1)
	for _, c := range []struct {
		data       []byte
		properties *parquet.FileDecryptionProperties
		words      string
	}{
		{prefixed, keysOf(columnKey, ""), "the footer"},
		{signed, keysOf(columnKey, ""), "signature"},
		{tampered, keysOf(footerKey, ""), "signature"},
		{prefixed, keysOf(footerKey, "", parquet.WithDecryptAadPrefix("q")), "not the one given"},
		{signed, keysOf(footerKey, "", parquet.WithDecryptAadPrefix("q")), "without one"},
		{prefixed, keysOf(footerKey, "", parquet.WithPrefixVerifier(verifier("q"))), "another file"},
		{signed, keysOf(footerKey, "", parquet.WithPrefixVerifier(verifier("q"))), "no AAD prefix"},
	} {
		_, err := open(c.data, c.properties)
		wantCorrupt(t, err, pages.DecryptionFailed, c.words)
	}
	must(open(tampered, keysOf(footerKey, "", parquet.DisableFooterSignatureVerification())))
	f := must(open(prefixed, keysOf(footerKey, footerKey, parquet.WithPrefixVerifier(verifier("p")))))
	_, err := f.Chunk(0, leaves(f)[1])
	wantCorrupt(t, err, pages.DecryptionFailed, `column "b"`)
}

func TestGoroutinesShareOneRetrievalOfEachKey(t *testing.T) {
	keys := &retriever{keys: map[string]string{"kf": footerKey, "kc": columnKey}}
	f := must(open(encrypted(t), parquet.NewFileDecryptionProperties(parquet.WithKeyRetriever(keys))))
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if _, err := f.Chunk(i%2, leaves(f)[1]); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if keys.calls != 2 {
		t.Errorf("two keys took %d calls", keys.calls)
	}
}
