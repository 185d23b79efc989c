package buckets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"strings"

	"golang.org/x/oauth2/google"

	"github.com/pqgpu/parquet-gpu/internal/plan/web"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// gcs is a bucket of Google Cloud Storage, through its JSON API. Google's SDK would add tens of
// megabytes and milliseconds to every program, and through gocloud.dev a second request to each range.
type gcs struct {
	objects string // the URL of the bucket's
	client  *web.Client
}

func openGCS(ctx context.Context, u *url.URL) (pqgpu.Store, error) {
	emulator, options := os.Getenv("STORAGE_EMULATOR_HOST"), u.Query()
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	anonymous := emulator != "" || options.Get("anonymous") == "true"
	options.Del("anonymous")
	for name := range options {
		return nil, fmt.Errorf("gs:// has no option %q, but only anonymous=true", name)
	}
	origin, err := url.Parse(cmp.Or(emulator, "https://storage.googleapis.com"))
	if err != nil {
		return nil, fmt.Errorf("STORAGE_EMULATOR_HOST: %w", err)
	}
	g := &gcs{origin.JoinPath("storage/v1/b", u.Host, "o").String(), web.New(nil)}
	if anonymous {
		return g, nil
	}
	tokens, err := google.DefaultTokenSource(context.WithoutCancel(ctx), "https://www.googleapis.com/auth/devstorage.read_only")
	if err != nil {
		return nil, fmt.Errorf("%w: %w; for a public bucket add ?anonymous=true", fs.ErrPermission, err)
	}
	g.client.WithToken(origin, func(context.Context) (string, error) {
		token, err := tokens.Token()
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	})
	return g, nil
}

// gcsObject is what the API says of one. Its generation is its version.
type gcsObject struct {
	Name       string
	Size       int64 `json:",string"`
	Generation string
}

func (o gcsObject) object() pqgpu.Object {
	return pqgpu.Object{Name: o.Name, Size: o.Size, Version: o.Generation}
}

func (g *gcs) Stat(ctx context.Context, name string) (pqgpu.Object, error) {
	o, _, err := web.JSON[gcsObject](ctx, g.client, g.objects+"/"+url.PathEscape(name))
	if err == nil && (o.Name != name || strings.HasSuffix(name, "/")) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return pqgpu.Object{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return o.object(), nil
}

func (g *gcs) List(ctx context.Context, prefix string) iter.Seq2[pqgpu.Object, error] {
	type listing struct {
		Kind, NextPageToken string
		Items               []gcsObject
	}
	return func(yield func(pqgpu.Object, error) bool) {
		for query := (url.Values{"prefix": {prefix}}); ; {
			page, _, err := web.JSON[listing](ctx, g.client, g.objects+"?"+query.Encode())
			if err == nil && page.Kind != "storage#objects" {
				err = errors.New("the response holds no listing")
			}
			if err != nil {
				yield(pqgpu.Object{}, &fs.PathError{Op: "list", Path: prefix, Err: err})
				return
			}
			for _, o := range page.Items {
				if !strings.HasSuffix(o.Name, "/") && !yield(o.object(), nil) {
					return
				}
			}
			if query.Set("pageToken", page.NextPageToken); page.NextPageToken == "" {
				return
			}
		}
	}
}

// ReadRange names the generation, so it fails with fs.ErrNotExist once that is gone.
func (g *gcs) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	query := url.Values{"alt": {"media"}}
	if object.Version != "" {
		query.Set("generation", object.Version)
	}
	address := g.objects + "/" + url.PathEscape(object.Name) + "?" + query.Encode()
	return g.client.ReadRange(ctx, address, object.Size, func(web.File) bool { return true }, data, offset)
}
