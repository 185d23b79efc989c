package pqblob

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob/s3blob"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// mockS3 returns a store whose SDK retries as it does by default, and must log nothing.
func mockS3(t *testing.T, handler http.Handler) *fixture {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := s3.New(s3Client(server.URL, "key", "secret").Options(), func(options *s3.Options) {
		options.Retryer = retry.NewStandard()
		options.Logger = logging.LoggerFunc(func(_ logging.Classification, format string, values ...any) {
			t.Errorf("the SDK logged: "+format, values...)
		})
	})
	bucket, err := s3blob.OpenBucket(t.Context(), client, bucketName, nil)
	check(t, err)
	return impatient(t, bucket)
}

func TestS3ReadsAreSilentAndChecksummed(t *testing.T) {
	sum := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte("data"))))
	for name, test := range map[string]struct{ checksum, body string }{
		"no checksum": {"", "data"}, "checksum of parts": {sum + "-2", "data"}, "intact": {sum, "data"}, "damaged": {sum, "dada"},
	} {
		t.Run(name, func(t *testing.T) {
			s := mockS3(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("x-amz-checksum-mode") == "ENABLED" && test.checksum != "" {
					w.Header().Set("x-amz-checksum-crc32", test.checksum)
				}
				w.Header().Set("ETag", `"1"`)
				fmt.Fprint(w, test.body)
			}))
			object := pqgpu.Object{Name: "a", Size: 4, Version: `"1"`}
			if test.body == "data" {
				wantRange(t, s, object, []byte("data"), 0, 4)
			} else {
				wantKind(t, "ReadRange", s.ReadRange(t.Context(), object, make([]byte, 4), 0), nil)
			}
		})
	}
}

// S3 tells a role that a key is missing only if the role may list that key. One that is
// limited to "logs/" may not list "logs".
func TestS3RoleLimitedToAPrefix(t *testing.T) {
	p := &proxy{next: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("prefix") != "logs/" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>logs/a</Key><Size>4</Size>
			<ETag>"1"</ETag><LastModified>2026-01-02T03:04:05Z</LastModified></Contents></ListBucketResult>`)
	})}
	s := mockS3(t, p)
	if _, err := s.Stat(t.Context(), "logs"); !errors.Is(err, fs.ErrPermission) || len(p.seen()) != 1 {
		t.Errorf("%d requests: %v", len(p.seen()), err)
	}
	if got := list(t, s, "logs/"); len(got) != 1 {
		t.Errorf("listed %v", got)
	}
}
