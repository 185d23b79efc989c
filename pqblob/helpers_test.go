package pqblob

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/memblob"
	"gocloud.dev/blob/s3blob"

	_ "github.com/pqgpu/parquet-gpu/pqblob/azure"
	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
	_ "github.com/pqgpu/parquet-gpu/pqblob/s3"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const bucketName = "pqgpu"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// fixture is a store, and the bucket that it reads.
type fixture struct {
	*store
	bucket *blob.Bucket
}

// makePortable has the store do without its cloud's SDK.
func (s *fixture) makePortable() { s.client = sdk.Portable{Bucket: s.bucket} }

func (s *fixture) isPortable() bool { return s.client == sdk.Portable{Bucket: s.bucket} }

// impatient returns a store whose retries hardly wait.
func impatient(t *testing.T, bucket *blob.Bucket) *fixture {
	t.Cleanup(func() { bucket.Close() })
	s := &fixture{New(bucket).(*store), bucket}
	s.policy.FirstPause = time.Millisecond
	return s
}

func put(t *testing.T, s *fixture, name string, data []byte) pqgpu.Object {
	t.Helper()
	check(t, s.bucket.WriteAll(t.Context(), name, data, nil))
	object, err := s.Stat(t.Context(), name)
	check(t, err)
	return object
}

func list(t *testing.T, s *fixture, prefix string) (objects []pqgpu.Object) {
	t.Helper()
	for object, err := range s.List(t.Context(), prefix) {
		check(t, err)
		objects = append(objects, object)
	}
	return objects
}

func wantRange(t *testing.T, s *fixture, object pqgpu.Object, whole []byte, from, to int) {
	t.Helper()
	got := make([]byte, to-from)
	check(t, s.ReadRange(t.Context(), object, got, int64(from)))
	if !bytes.Equal(got, whole[from:to]) {
		t.Errorf("bytes %d to %d of %s are wrong", from, to, object.Name)
	}
}

// eachStore runs a test on empty buckets of every kind.
func eachStore(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("memory", func(t *testing.T) { test(t, impatient(t, memblob.OpenBucket(nil))) })
	t.Run("files without digests", func(t *testing.T) {
		bucket, err := fileblob.OpenBucket(t.TempDir(), &fileblob.Options{Metadata: fileblob.MetadataDontWrite, NoTempDir: true})
		check(t, err)
		test(t, impatient(t, bucket))
	})
	eachServer(t, func(t *testing.T, s *fixture, _ *proxy) { test(t, s) })
}

// eachServer runs a test on the S3 server and the mock of Azure, with and without what
// the packages s3 and azure add.
func eachServer(t *testing.T, test func(*testing.T, *fixture, *proxy)) {
	for _, portable := range []bool{false, true} {
		run := func(t *testing.T, s *fixture, p *proxy) {
			if portable {
				s.makePortable()
			}
			test(t, s, p)
		}
		t.Run(fmt.Sprint("S3 portable=", portable), func(t *testing.T) {
			s, p := proxiedS3(t, os.Getenv("AWS_SECRET_ACCESS_KEY"))
			run(t, s, p)
		})
		t.Run(fmt.Sprint("Azure portable=", portable), func(t *testing.T) {
			s, p, _ := proxiedAzure(t, "root/")
			run(t, s, p)
		})
	}
}

// s3Client looks nowhere for settings or credentials, and leaves retrying to the store.
func s3Client(endpoint, key, secret string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(key, secret, ""),
		HTTPClient:  &http.Client{Transport: &http.Transport{}},

		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenSupported, // as for s3:// URLs
	})
}

var createBucket = sync.OnceValue(func() error {
	client := s3Client(os.Getenv("PQGPU_TEST_S3"), os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"))
	_, err := client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: aws.String(bucketName)})
	if sdk.Status(err) == http.StatusConflict {
		return nil
	}
	return err
})

// proxiedS3 returns an empty part of a bucket on the S3 server, behind a proxy.
func proxiedS3(t *testing.T, secret string) (*fixture, *proxy) {
	if os.Getenv("PQGPU_TEST_S3") == "" {
		t.Skip("there is no S3 server: see \"make test-stores\"")
	}
	target, err := url.Parse(os.Getenv("PQGPU_TEST_S3"))
	check(t, err)
	check(t, createBucket())
	p := &proxy{next: &httputil.ReverseProxy{Transport: &http.Transport{}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // which is signed
	}}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	bucket, err := s3blob.OpenBucket(t.Context(), s3Client(server.URL, os.Getenv("AWS_ACCESS_KEY_ID"), secret), bucketName, nil)
	check(t, err)
	return impatient(t, blob.PrefixedBucket(bucket, fmt.Sprintf("%x/", rand.Uint64()))), p
}

// A fault handles request number n, counted from 0, and may pass it on.
type fault func(n int, w http.ResponseWriter, r *http.Request, next http.Handler)

// proxy records requests, and puts faults in their way.
type proxy struct {
	next http.Handler

	mu       sync.Mutex
	fault    fault
	requests []string
}

// inject sets the fault, and forgets earlier requests.
func (p *proxy) inject(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.requests = f, nil
}

func (p *proxy) seen() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	n, fault := len(p.requests), p.fault
	p.requests = append(p.requests, r.Method+" "+rangeOf(r))
	p.mu.Unlock()
	if fault == nil {
		p.next.ServeHTTP(w, r)
		return
	}
	fault(n, w, r, p.next)
}

// sendPart passes a request on, and sends the response's header and at most size bytes.
// It reports whether it left any out.
func sendPart(w http.ResponseWriter, r *http.Request, next http.Handler, size int) bool {
	response := httptest.NewRecorder()
	next.ServeHTTP(response, r)
	for key, values := range response.Header() {
		w.Header()[key] = values
	}
	w.WriteHeader(response.Code)
	_, _ = w.Write(response.Body.Next(size))
	_ = http.NewResponseController(w).Flush()
	return response.Body.Len() > 0
}

// dropAfter closes each connection after size bytes of a response.
func dropAfter(size int) fault {
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if sendPart(w, r, next, size) {
			panic(http.ErrAbortHandler)
		}
	}
}
