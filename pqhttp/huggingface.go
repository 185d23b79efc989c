package pqhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/web"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// HuggingFace returns a store of the Hub's datasets, with folders and globs. Its names are
// hf://datasets/OWNER/NAME/PATH, and NAME@REVISION reads a branch, a tag or a commit. The client, the retries
// and the errors are as for [New].
//
// It goes by the environment as huggingface_hub does: HF_ENDPOINT for the Hub, and for a token HF_TOKEN, or
// else the file that "hf auth login" writes. The token goes to no other host, and into no error.
func HuggingFace(client *http.Client) pqgpu.Store {
	h := &hub{endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"), client: web.New(client)}
	if origin, err := url.Parse(h.endpoint); err == nil { // Otherwise each request says what is wrong.
		token := hubToken()
		h.client.WithToken(origin, func(context.Context) (string, error) { return token, nil })
	}
	return h
}

func hubToken() string {
	home, _ := os.UserHomeDir()
	folder := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "huggingface"))
	token := os.Getenv("HF_TOKEN")
	if token == "" {
		saved, _ := os.ReadFile(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(folder, "token"))) // Public datasets need none.
		token = string(saved)
	}
	return strings.TrimSpace(token)
}

type hub struct {
	endpoint string
	client   *web.Client
}

// hubName has the root of a dataset at a revision, its owner and name, that revision, and a path. The
// slashes in a revision are written as %2F, but for those of the Hub's own conversions and pull requests.
var hubName = regexp.MustCompile(`^(hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/convert/[\w.-]+|refs/pr/\d+|[^/]+))?)(?:/(.*))?$`)

var errHubName = errors.New("a name on Hugging Face is hf://datasets/OWNER/NAME/PATH")

// hubPath is a file or a folder of a dataset.
type hubPath struct{ root, dataset, revision, path string }

func parseHubName(name string) (p hubPath, ok bool) {
	parts := hubName.FindStringSubmatch(name)
	if parts == nil || strings.Contains(name+"/", "/../") {
		return p, false
	}
	revision, err := url.PathUnescape(cmp.Or(parts[3], "main"))
	if revision == "~parquet" { // as DuckDB calls the Hub's conversion
		revision = "refs/convert/parquet"
	}
	return hubPath{parts[1], parts[2], url.PathEscape(revision), parts[4]}, err == nil
}

func escapePath(path string) string { return strings.ReplaceAll(url.PathEscape(path), "%2F", "/") }

func (h *hub) fileURL(p hubPath) string {
	return fmt.Sprintf("%s/datasets/%s/resolve/%s/%s", h.endpoint, p.dataset, p.revision, escapePath(p.path))
}

// contentID returns the hash by which the Hub knows a file's bytes, as its listings do, or "" if a response does not say.
func contentID(f web.File) string {
	const sha1, sha256 = 40, 64
	id := f.First.Get("X-Linked-Etag")
	if id == "" && f.Mirror == "" {
		id = f.Header.Get("ETag")
	}
	if id = strings.Trim(strings.TrimPrefix(id, "W/"), `"`); len(id) != sha1 && len(id) != sha256 {
		return ""
	}
	return id
}

// explain adds what the Hub means by a denial.
func explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; the dataset may be misspelt, or private or gated and need HF_TOKEN", err)
	}
	return err
}

func (h *hub) Stat(ctx context.Context, name string) (pqgpu.Object, error) {
	p, ok := parseHubName(name)
	var file web.File
	err := errHubName
	if ok && p.path == "" {
		err = fs.ErrNotExist
	} else if ok {
		file, err = h.client.Stat(ctx, h.fileURL(p))
	}
	if err != nil {
		return pqgpu.Object{}, &fs.PathError{Op: "stat", Path: name, Err: explain(err)}
	}
	return pqgpu.Object{Name: name, Size: file.Size, Version: contentID(file)}, nil
}

func (h *hub) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	p, ok := parseHubName(object.Name)
	if !ok {
		return errHubName
	}
	same := func(f web.File) bool {
		return len(contentID(f)) != len(object.Version) || contentID(f) == object.Version
	}
	return explain(h.client.ReadRange(ctx, h.fileURL(p), object.Size, same, data, offset))
}

// hubEntry is one of a tree's.
type hubEntry struct {
	Type, Path, OID string
	Size            int64
	LFS             struct{ OID string }
}

// nextPage finds the URL in a Link header (RFC 8288).
var nextPage = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next"?`)

func (h *hub) List(ctx context.Context, prefix string) iter.Seq2[pqgpu.Object, error] {
	return func(yield func(pqgpu.Object, error) bool) {
		p, ok := parseHubName(prefix)
		if !ok || p.root == prefix { // Nothing lies above a dataset.
			return
		}
		folder, _ := path.Split(p.path)
		address := strings.TrimSuffix(fmt.Sprintf("%s/api/datasets/%s/tree/%s/%s", h.endpoint, p.dataset, p.revision, escapePath(folder)), "/")
		for address, first := address+"?recursive=true&expand=false", true; address != ""; first = false {
			entries, header, err := web.JSON[[]hubEntry](ctx, h.client, address)
			if first && errors.Is(err, fs.ErrNotExist) {
				return
			} else if err != nil {
				yield(pqgpu.Object{}, &fs.PathError{Op: "list", Path: prefix, Err: explain(err)})
				return
			}
			for _, e := range entries {
				object := pqgpu.Object{Name: p.root + "/" + e.Path, Size: e.Size, Version: cmp.Or(e.LFS.OID, e.OID)}
				if e.Type == "file" && strings.HasPrefix(e.Path, p.path) && !yield(object, nil) {
					return
				}
			}
			address = following(address, header)
		}
	}
}

// following returns the URL of the page after another, or "".
func following(address string, header http.Header) string {
	link := nextPage.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
	if link == nil {
		return ""
	}
	base, _ := url.Parse(address) // It has been requested.
	if next, err := base.Parse(link[1]); err == nil {
		return next.String()
	}
	return link[1] // Its request says what is wrong.
}
