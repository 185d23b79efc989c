package footer

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/pages"
)

// keyring finds the keys of one file. Each is asked for once, and never two at
// a time, because a key retriever may be slow and need not be thread-safe.
type keyring struct {
	properties *parquet.FileDecryptionProperties
	fileAAD    []byte // starts the additional authenticated data of every module
	ctr        bool   // page bodies are in counter mode, without authentication
	footerKey  func() string

	mu    sync.Mutex
	found map[keyID]*key
}

// keyID is the zero value for the footer's key.
type keyID struct {
	column         bool
	path, metadata string
}

// aesParameters is what the specification's two algorithms have in common.
type aesParameters interface {
	GetAadPrefix() []byte
	GetAadFileUnique() []byte
	GetSupplyAadPrefix() bool
}

// newKeyring reads the encryption algorithm and the footer key's metadata.
func newKeyring(meta *metadata.FileMetaData, properties *parquet.FileDecryptionProperties) (*keyring, error) {
	k := &keyring{properties: properties}
	var parameters aesParameters
	switch algorithm := meta.GetEncryptionAlgorithm(); {
	case algorithm.IsSetAES_GCM_V1():
		parameters = algorithm.AES_GCM_V1
	case algorithm.IsSetAES_GCM_CTR_V1():
		parameters, k.ctr = algorithm.AES_GCM_CTR_V1, true
	default:
		return nil, &pages.UnsupportedError{Place: nowhere, Feature: "the file's encryption algorithm"}
	}
	prefix, err := aadPrefix(parameters, properties)
	if err != nil {
		return nil, err
	}
	k.fileAAD = slices.Concat([]byte(prefix), parameters.GetAadFileUnique())
	keyMetadata := string(meta.FooterSigningKeyMetadata)
	k.footerKey = func() string { return k.retrieve(properties.FooterKey(), keyMetadata) }
	return k, nil
}

// aadPrefix settles the file's identity between the file and the caller
// (Encryption.md, "AAD prefix").
func aadPrefix(file aesParameters, properties *parquet.FileDecryptionProperties) (string, error) {
	stored, given := string(file.GetAadPrefix()), properties.AadPrefix()
	switch {
	case stored == "" && given == "" && file.GetSupplyAadPrefix():
		return "", needsKeys(nowhere, "the file was encrypted with an AAD prefix that it does not store, and none was given")
	case stored == "" && given != "" && !file.GetSupplyAadPrefix():
		return "", corrupt(nowhere, pages.DecryptionFailed, "an AAD prefix was given, but the file was encrypted without one")
	case stored == "" && properties.Verifier != nil:
		return "", corrupt(nowhere, pages.DecryptionFailed, "the file stores no AAD prefix for the verifier to check")
	case stored == "":
		return given, nil
	case given != "" && given != stored:
		return "", corrupt(nowhere, pages.DecryptionFailed, "the file's AAD prefix is not the one given")
	case properties.Verifier != nil:
		if err := catch(func() error { properties.Verifier.Verify(stored); return nil }); err != nil {
			return "", corrupt(nowhere, pages.DecryptionFailed, "the verifier refused the file's AAD prefix: %v", err)
		}
	}
	return stored, nil
}

func (k *keyring) footerAAD() []byte { return append(slices.Clip(k.fileAAD), footerModule) }

func (k *keyring) forFooter(place pages.Place) (*key, error) {
	return k.lookUp(place, "the footer", keyID{}, k.footerKey)
}

// forChunk returns the key that a ColumnCryptoMetaData names.
func (k *keyring) forChunk(place pages.Place, crypto []byte) (*key, error) {
	const withFooterKey, withColumnKey = 1, 2
	r := thrift.NewReader(crypto)
	switch id, typ := r.Field(0); {
	case id == withFooterKey && typ == thrift.Struct:
		return k.forFooter(place)
	case id == withColumnKey && typ == thrift.Struct:
		return k.forColumn(place, &r)
	}
	return nil, &pages.UnsupportedError{Place: place, Feature: "the column's kind of encryption"}
}

// forColumn returns the key that an EncryptionWithColumnKey names.
func (k *keyring) forColumn(place pages.Place, r *thrift.Reader) (*key, error) {
	const pathField, keyMetadataField = 1, 2
	var path []string
	var keyMetadata []byte
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == pathField && typ == thrift.List:
			for _, n := r.List(); n > 0; n-- {
				path = append(path, string(r.Binary()))
			}
		case id == keyMetadataField && typ == thrift.Binary:
			keyMetadata = r.Binary()
		default:
			r.Skip(typ)
		}
	}
	id := keyID{column: true, path: strings.Join(path, "."), metadata: string(keyMetadata)}
	return k.lookUp(place, "the column", id, func() string {
		return k.retrieve(k.properties.ColumnKey(id.path), id.metadata)
	})
}

// retrieve prefers a key that was given outright to asking the retriever.
func (k *keyring) retrieve(given, keyMetadata string) string {
	if given != "" || keyMetadata == "" || k.properties.KeyRetriever == nil {
		return given
	}
	return k.properties.KeyRetriever.GetKey([]byte(keyMetadata))
}

func (k *keyring) lookUp(place pages.Place, owner string, id keyID, fetch func() string) (*key, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if found, ok := k.found[id]; ok {
		return found, nil
	}
	var secret string
	if err := catch(func() error { secret = fetch(); return nil }); err != nil {
		return nil, needsKeys(place, fmt.Sprintf("the key of %s could not be retrieved: %v", owner, err))
	}
	if secret == "" {
		return nil, needsKeys(place, fmt.Sprintf("the key of %s was not given", owner))
	}
	found, err := newKey(secret)
	if err != nil {
		return nil, needsKeys(place, fmt.Sprintf("the key of %s cannot be used: %v", owner, err))
	}
	if k.found == nil {
		k.found = make(map[keyID]*key)
	}
	k.found[id] = found
	return found, nil
}

func needsKeys(place pages.Place, detail string) error {
	return &pages.LimitError{Place: place, Detail: detail, Option: limit.WithDecryption}
}
