package buckets_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"

	"github.com/pqgpu/parquet-gpu/internal/cli"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqblob/buckets"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// TestMain is the command if the name of the program says so.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "pqgpu" {
		cli.Main(buckets.Open)
	}
	m.Run()
}

type put func(key string, data []byte)

func post(address string, body []byte) {
	response := columntest.Must(http.Post(address, "application/json", bytes.NewReader(body)))
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		panic(response.Status)
	}
}

// create makes a bucket, on the server that .ci/isolated has started for its kind.
func create(ctx context.Context, scheme, name string) put {
	if scheme == "gs" {
		server := os.Getenv("STORAGE_EMULATOR_HOST")
		post(server+"/storage/v1/b", fmt.Appendf(nil, `{"name":%q}`, name))
		return func(key string, data []byte) {
			post(server+"/upload/storage/v1/b/"+name+"/o?uploadType=media&name="+url.QueryEscape(key), data)
		}
	}
	bucket := columntest.Must(blob.OpenBucket(ctx, scheme+"://"+name))
	if amazon, azure := new(*s3.Client), new(*container.Client); bucket.As(amazon) {
		columntest.Must((*amazon).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}))
	} else if bucket.As(azure) {
		columntest.Must((*azure).Create(ctx, nil))
	}
	return func(key string, data []byte) { columntest.Must(0, bucket.WriteAll(ctx, key, data, nil)) }
}

func eachServer(t *testing.T, test func(t *testing.T, root string, put put)) {
	for scheme, variable := range map[string]string{"s3": "PQGPU_TEST_S3", "azblob": "AZURE_STORAGE_IS_LOCAL_EMULATOR", "gs": "STORAGE_EMULATOR_HOST"} {
		t.Run(scheme, func(t *testing.T) {
			if os.Getenv("PQGPU_TEST_S3") == "" || os.Getenv(variable) == "" {
				t.Skip("there is no such server: see docs/testing.md")
			}
			name := fmt.Sprintf("b%x", rand.Uint64())
			test(t, scheme+"://"+name, create(t.Context(), scheme, name))
		})
	}
}

func command(args ...string) (string, error) {
	run := exec.Command(columntest.Must(os.Executable()), args...)
	run.Args[0] = "pqgpu"
	output, err := run.CombinedOutput()
	return string(output), err
}

func TestTheCommandReadsFilesFoldersAndGlobs(t *testing.T) {
	eachServer(t, func(t *testing.T, root string, put put) {
		put("t/k=a b/1.parquet", readtest.Counting(1, 1, 1).Bytes())
		put("t/k=a b/2.parquet", readtest.Counting(4, 10, 50_000).Bytes())
		put("t/k=c/1.parquet", readtest.Counting(1, 1, 2).Bytes())
		for path, want := range map[string]string{"": "2000003", "/t": "2000003", "/t/*/1.parquet": "3", "/t/k=c/1.parquet": "2"} {
			if got, err := command("count", "--where", "n <> 77777777", "--no-statistics", root+path); err != nil || strings.TrimSpace(got) != want {
				t.Errorf("%s: got %s and %v, want %s", path, got, err, want)
			}
		}
		if got, _ := command("cat", "--format", "csv", "--where", "n = 1999999", root+"/t/"); got != "n,k\n1999999,a b\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestAnObjectThatIsReplacedOrMissingIsAnError(t *testing.T) {
	eachServer(t, func(t *testing.T, root string, put put) {
		put("a", []byte("first"))
		s := columntest.Must(buckets.Open(t.Context(), root))
		object := columntest.Must(s.Stat(t.Context(), "a"))
		put("a", []byte("other"))
		if err := s.ReadRange(t.Context(), object, make([]byte, 2), 1); !errors.Is(err, pqgpu.ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
		if _, err := s.Stat(t.Context(), "b"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnUnknownSchemeOrOptionIsNamed(t *testing.T) {
	for address, words := range map[string]string{"ftp://b": "ftp://", "gs://b?region=x": `"region"`} {
		if _, err := buckets.Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
