package footer

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/pages"
)

// generated is a pointer to one of the Thrift structures in arrow-go. Their
// package is internal, so they can be named only as type parameters.
type generated[T any] interface {
	*T
	Read(context.Context, apache.TProtocol) error
}

// decode reads the structure at the start of data into a new *target, and
// returns its length. It stands in for metadata.NewFileMetaData, which builds
// the schema before anything can be checked.
func decode[T any, P generated[T]](target *P, data []byte) (int, error) {
	// Nothing is allocated until every count and length is seen to be real.
	scan := thrift.NewReader(data)
	scan.Skip(thrift.Struct)
	if errors.Is(scan.Err(), io.ErrUnexpectedEOF) {
		return 0, errors.New("a Thrift value runs past its end")
	} else if scan.Err() != nil {
		return 0, scan.Err()
	}
	data = data[:scan.Pos()]
	protocol := apache.NewTCompactProtocolConf(&apache.TMemoryBuffer{Buffer: bytes.NewBuffer(data)},
		&apache.TConfiguration{MaxMessageSize: max(int32(len(data)), apache.DEFAULT_MAX_MESSAGE_SIZE)})
	*target = new(T)
	return len(data), catch(func() error { return (*target).Read(context.Background(), protocol) })
}

// decode decodes a FileMetaData, but for the row groups if they can be indexed. It returns its length.
func (f *File) decode(footer []byte) (int, error) {
	groups, rest, length := index(footer)
	if rest == nil {
		return decode(&f.Meta.FileMetaData, footer)
	}
	f.data, f.rest, f.groups, f.all = footer[:length], rest, make([]rowGroup, len(groups)), make([]contents, len(groups))
	for i := range groups {
		f.groups[i], f.all[i] = groups[i].rowGroup, groups[i].contents
	}
	_, err := decode(&f.Meta.FileMetaData, rest)
	return length, err
}

// decodePlain decodes a footer that is not encrypted. If columns are, a
// signature follows it (Encryption.md, "Plaintext footer mode").
func (f *File) decodePlain(raw rawFooter, properties *parquet.FileDecryptionProperties) error {
	place := pages.At(raw.offset)
	length, err := f.decode(raw.data)
	switch {
	case err != nil:
		return corrupt(place, pages.BadFooter, "%v", err)
	case properties == nil:
		return nil
	case f.Meta.IsSetEncryptionAlgorithm():
	case properties.PlaintextFilesAllowed():
		return nil
	default: // or else swapping in a plain file would get round every check
		return needsKeys(nowhere, "the file is not encrypted, and the decryption properties lack parquet.WithPlaintextAllowed")
	}
	if f.keys, err = newKeyring(f.Meta, properties); err != nil || !properties.PlaintextFooterIntegrity() {
		return err
	}
	key, err := f.keys.forFooter(nowhere)
	if err != nil {
		return err
	}
	if !key.verify(raw.data[:length], raw.data[length:], f.keys.footerAAD()) {
		return corrupt(place, pages.DecryptionFailed, "the footer does not match its signature")
	}
	return nil
}

// decodeEncrypted decodes a FileCryptoMetaData and the encrypted footer after
// it (Encryption.md, "Encrypted footer mode").
func (f *File) decodeEncrypted(raw rawFooter, properties *parquet.FileDecryptionProperties) error {
	if properties == nil {
		return needsKeys(nowhere, "the footer is encrypted and no key was given")
	}
	place := pages.At(raw.offset)
	crypto, length, err := decodeCrypto(raw.data)
	if err != nil {
		return corrupt(place, pages.BadFooter, "%v", err)
	}
	if f.keys, err = newKeyring(crypto, properties); err != nil {
		return err
	}
	key, err := f.keys.forFooter(nowhere)
	if err != nil {
		return err
	}
	plain, err := key.openGCM(raw.data[length:], f.keys.footerAAD())
	if err != nil {
		return corrupt(place, pages.DecryptionFailed, "the footer: %v", err)
	}
	if _, err := f.decode(plain); err != nil {
		return corrupt(place, pages.BadFooter, "%v", err)
	}
	return nil
}

// decodeCrypto returns a FileCryptoMetaData's length, and its two fields in the
// places where a plaintext footer has them. arrow-go's accessor for this
// structure panics if the optional supply_aad_prefix is absent.
func decodeCrypto(data []byte) (*metadata.FileMetaData, int, error) {
	const algorithmField, keyMetadataField = 1, 2
	crypto := &metadata.FileMetaData{}
	allocate(&crypto.FileMetaData)
	var algorithm []byte
	r := thrift.NewReader(data)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == keyMetadataField && typ == thrift.Binary:
			crypto.FooterSigningKeyMetadata = r.Binary()
			continue
		case id == algorithmField && typ == thrift.Struct:
			algorithm = data[r.Pos():]
		}
		r.Skip(typ)
	}
	if r.Err() != nil {
		return nil, 0, r.Err()
	}
	if algorithm == nil {
		return nil, 0, errors.New("it names no encryption algorithm")
	}
	_, err := decode(&crypto.FileMetaData.EncryptionAlgorithm, algorithm)
	return crypto, r.Pos(), err
}

func allocate[T any](target **T) { *target = new(T) }
