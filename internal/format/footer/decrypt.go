package footer

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/pages"
)

// The format's Encryption.md stores each encrypted part, a module, as
//
//	length of the rest (4 bytes) | nonce | ciphertext | tag (GCM only)
//
// arrow-go's decryptors cannot be made from outside it, and hold the current
// page's number, so they could not serve several goroutines.
const (
	lengthSize = 4
	nonceSize  = 12
	tagSize    = 16
)

// Module types, which are a part of the additional authenticated data (AAD).
const (
	footerModule byte = iota
	columnMetadataModule
	dataPageModule
	dictionaryPageModule
	dataHeaderModule
	dictionaryHeaderModule
)

// key is an AES key, ready for both modes.
type key struct {
	block cipher.Block
	gcm   cipher.AEAD
}

func newKey(secret string) (*key, error) {
	block, err := aes.NewCipher([]byte(secret))
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	return &key{block: block, gcm: gcm}, err
}

func splitModule(module []byte) (nonce, ciphertext []byte, err error) {
	if len(module) < lengthSize+nonceSize || int64(binary.LittleEndian.Uint32(module)) != int64(len(module)-lengthSize) {
		return nil, nil, errors.New("the encrypted module's length is wrong")
	}
	return module[lengthSize:][:nonceSize], module[lengthSize+nonceSize:], nil
}

func (k *key) openGCM(module, aad []byte) ([]byte, error) {
	nonce, ciphertext, err := splitModule(module)
	if err != nil {
		return nil, err
	}
	return k.gcm.Open(nil, nonce, ciphertext, aad)
}

func (k *key) openCTR(module []byte) ([]byte, error) {
	nonce, ciphertext, err := splitModule(module)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(ciphertext))
	counter := binary.BigEndian.AppendUint32(slices.Clip(nonce), 1)
	cipher.NewCTR(k.block, counter).XORKeyStream(plain, ciphertext)
	return plain, nil
}

// verify checks a signature: the nonce and the tag from encrypting the text.
func (k *key) verify(text, signature, aad []byte) bool {
	if len(signature) != nonceSize+tagSize {
		return false
	}
	sealed := k.gcm.Seal(nil, signature[:nonceSize], text, aad)
	return subtle.ConstantTimeCompare(sealed[len(text):], signature[nonceSize:]) == 1
}

// chunkDecryptor implements pages.Decryptor.
type chunkDecryptor struct {
	file             *keyring
	key              *key
	rowGroup, column uint16
	hasDictionary    bool
}

// decrypt finds the key of an encrypted column in the row group at place, and decrypts
// the column's metadata if that is encrypted too.
func (f *File) decrypt(c *Column, place pages.Place, column int) (_ *chunkDecryptor, err error) {
	if f.keys == nil {
		return nil, needsKeys(place, "the column is encrypted and no key was given")
	}
	ordinal := place.RowGroup
	if group := &f.groups[ordinal]; group.hasOrdinal {
		ordinal = int(group.ordinal)
	}
	if ordinal < 0 || max(ordinal, column) > math.MaxInt16 {
		return nil, corrupt(place, pages.BadFooter, "encryption cannot number row group %d, column %d", ordinal, column)
	}
	d := &chunkDecryptor{file: f.keys, rowGroup: uint16(ordinal), column: uint16(column)}
	if d.key, err = f.keys.forChunk(place, c.crypto); err != nil || c.encryptedMetadata == nil {
		return d, err
	}
	plain, err := d.key.openGCM(c.encryptedMetadata, d.aad(columnMetadataModule))
	if err != nil {
		return nil, corrupt(place, pages.DecryptionFailed, "the column's metadata: %v", err)
	}
	if columnMetadataShape.Check(plain, 0, &newParser().Values) < 0 {
		return nil, corrupt(place, pages.BadFooter, "the column's decrypted metadata is not a ColumnMetaData")
	}
	r := thrift.NewReader(plain)
	c.parseMetadata(&r, plain)
	return d, nil
}

func (d *chunkDecryptor) HasDictionary() bool { return d.hasDictionary }

func (d *chunkDecryptor) Header(module []byte, ordinal int) ([]byte, error) {
	return d.openPage(module, ordinal, dataHeaderModule, dictionaryHeaderModule)
}

func (d *chunkDecryptor) Body(module []byte, ordinal int) ([]byte, error) {
	if d.file.ctr {
		return d.key.openCTR(module)
	}
	return d.openPage(module, ordinal, dataPageModule, dictionaryPageModule)
}

func (d *chunkDecryptor) openPage(module []byte, ordinal int, dataType, dictionaryType byte) ([]byte, error) {
	switch {
	case ordinal < 0:
		return d.key.openGCM(module, d.aad(dictionaryType))
	case ordinal > math.MaxInt16:
		return nil, fmt.Errorf("encryption cannot number page %d", ordinal)
	}
	return d.key.openGCM(module, binary.LittleEndian.AppendUint16(d.aad(dataType), uint16(ordinal)))
}

// aad ties a module to its place, so that modules cannot be swapped.
func (d *chunkDecryptor) aad(moduleType byte) []byte {
	aad := append(slices.Clip(d.file.fileAAD), moduleType)
	aad = binary.LittleEndian.AppendUint16(aad, d.rowGroup)
	return binary.LittleEndian.AppendUint16(aad, d.column)
}
