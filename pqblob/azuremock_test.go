package pqblob

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

// azureMock is one container of Azure's Blob service. It has Put Blob, Get Blob, Get Blob
// Properties, Delete Blob and List Blobs, and checks no credentials.
type azureMock struct {
	mu     sync.Mutex
	blobs  map[string]azureBlob
	writes int
}

type azureBlob struct {
	data     []byte
	etag     string // without quotes, as in listings
	isFolder bool
}

var azureTime = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// azureBucket has no credentials, and leaves retrying to the store.
func azureBucket(t *testing.T, endpoint string, transport *http.Transport) *blob.Bucket {
	client, err := container.NewClientWithNoCredential(endpoint+"/"+bucketName, &container.ClientOptions{
		ClientOptions: policy.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1}, Transport: &http.Client{Transport: transport}},
	})
	check(t, err)
	bucket, err := azureblob.OpenBucket(t.Context(), client, nil)
	check(t, err)
	return bucket
}

// proxiedAzure returns the keys below a prefix of an empty mock, behind a proxy.
func proxiedAzure(t *testing.T, prefix string) (*fixture, *proxy, *azureMock) {
	mock := &azureMock{blobs: map[string]azureBlob{}}
	p := &proxy{next: mock}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	return impatient(t, blob.PrefixedBucket(azureBucket(t, server.URL, &http.Transport{}), prefix)), p, mock
}

// add stores a blob under exactly this name, as Spark or azcopy would.
func (m *azureMock) add(name string, blob azureBlob) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writes++
	blob.etag = fmt.Sprintf("0x%X", m.writes)
	m.blobs[name] = blob
}

func (m *azureMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/"+bucketName+"/")
	if r.Method == http.MethodPut {
		data, _ := io.ReadAll(r.Body)
		m.add(name, azureBlob{data: data})
		w.WriteHeader(http.StatusCreated)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch blob, found := m.blobs[name]; {
	case r.URL.Query().Get("comp") == "list":
		m.list(w, r)
	case !found:
		w.Header().Set("x-ms-error-code", "BlobNotFound")
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodDelete:
		delete(m.blobs, name)
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("ETag", `"`+blob.etag+`"`)
		w.Header().Set("x-ms-creation-time", azureTime.Format(http.TimeFormat))
		if blob.isFolder {
			w.Header().Set("x-ms-meta-hdi_isfolder", "true")
		}
		r.Header.Set("Range", rangeOf(r))
		http.ServeContent(w, r, "", azureTime, bytes.NewReader(blob.data))
	}
}

// rangeOf returns the Range header, for which Azure has a second name.
func rangeOf(r *http.Request) string {
	return cmp.Or(r.Header.Get("x-ms-range"), r.Header.Get("Range"))
}

// list gives two blobs a page, since the service may give fewer than it is asked for.
func (m *azureMock) list(w http.ResponseWriter, r *http.Request) {
	type entry struct {
		Name     string
		Modified string `xml:"Properties>Last-Modified"`
		ETag     string `xml:"Properties>Etag"`
		Size     int    `xml:"Properties>Content-Length"`
		IsFolder bool   `xml:"Metadata>hdi_isfolder,omitempty"`
	}
	var page struct {
		XMLName xml.Name `xml:"EnumerationResults"`
		Blobs   struct{ Blob []entry }

		NextMarker string
	}
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(m.blobs)) {
		if !strings.HasPrefix(name, query.Get("prefix")) || name < query.Get("marker") {
			continue
		}
		if len(page.Blobs.Blob) == 2 {
			page.NextMarker = name
			break
		}
		blob := m.blobs[name]
		page.Blobs.Blob = append(page.Blobs.Blob, entry{
			name, azureTime.Format(http.TimeFormat), blob.etag, len(blob.data), blob.isFolder && query.Get("include") == "metadata",
		})
	}
	_ = xml.NewEncoder(w).Encode(page)
}
