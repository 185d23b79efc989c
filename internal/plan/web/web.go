// Package web makes the HTTP requests of stores that have no SDK: ranges of files, and pages of listings.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"
)

// Client retries requests, and remembers redirects. Its errors name no URL, since one may be signed.
type Client struct {
	Retry retry.Policy

	client *http.Client
	home   *url.URL                              // the only origin that gets the token, or nil
	token  func(context.Context) (string, error) // may return ""
	moved  redirects
}

// New returns a client that makes its requests with another, or for nil with the default one.
func New(client *http.Client) *Client {
	c := &Client{client: new(*cmp.Or(client, defaultClient()))}
	const mostRedirects = 10
	theirs := c.client.CheckRedirect
	c.client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if !sameOrigin(next.URL, via[0].URL) { // Go's own rule lets it go to any subdomain and port.
			next.Header.Del("Authorization")
		}
		if next.Header.Del("Referer"); theirs != nil { // That would have the first URL's signature.
			return theirs(next, via)
		} else if len(via) >= mostRedirects {
			return errTooManyRedirects
		}
		return nil
	}
	return c
}

var errTooManyRedirects = errors.New("the server redirects too many times")

// WithToken has the requests to one origin carry a bearer token.
func (c *Client) WithToken(origin *url.URL, token func(context.Context) (string, error)) *Client {
	c.home, c.token = origin, token
	return c
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// Widen makes a transport open a connection for each request in flight, and keep it. With HTTP/2 all would share one,
// and a store's rate is that of a connection times their number.
func Widen(t *http.Transport) {
	const connections = 1024
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost, t.Protocols = connections, connections, 0, new(http.Protocols)
	if t.Protocols.SetHTTP1(true); t.TLSClientConfig != nil { // A clone may have been set up to offer HTTP/2.
		t.TLSClientConfig = t.TLSClientConfig.Clone()
		t.TLSClientConfig.NextProtos = nil
	}
}

var defaultClient = sync.OnceValue(func() *http.Client {
	transport, ok := http.DefaultTransport.(*http.Transport)
	if !ok { // The program has put its own there.
		return http.DefaultClient
	}
	transport = transport.Clone()
	Widen(transport)
	return &http.Client{Transport: transport}
})

// get returns a response of any status. The caller must close its body.
func (c *Client) get(ctx context.Context, address string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	if request.Header = header.Clone(); c.home != nil && sameOrigin(request.URL, c.home) {
		token, err := c.token(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", fs.ErrPermission, err)
		} else if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
	}
	response, err := c.client.Do(request)
	switch {
	case err == nil:
		return response, nil
	case errors.Is(err, errTooManyRedirects):
		return nil, errTooManyRedirects
	case strings.Contains(err.Error(), "failed to parse Location header"): // Go's error has no type, and quotes that.
		return nil, errors.New("the server redirects to a URL that is malformed")
	}
	return nil, &retry.Transient{Err: cmp.Or(errors.Unwrap(err), err)}
}

// finish closes a body, after enough of any rest that its connection is used again.
func finish(response *http.Response) {
	const shortBody = 4 << 10
	if response.ContentLength >= 0 && response.ContentLength <= shortBody {
		_, _ = io.Copy(io.Discard, response.Body)
	}
	response.Body.Close()
}

// refusal returns the error for a response that is no success. It has none of the server's own words.
func refusal(response *http.Response) error {
	code := response.StatusCode
	err := fmt.Errorf("the server says %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusNotFound, code == http.StatusGone:
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case retry.IsTransient(code):
		return &retry.Transient{Err: err, Status: code, Header: response.Header}
	}
	return err
}

// JSON returns the value at a URL, with the response's header.
func JSON[T any](ctx context.Context, c *Client, address string) (value T, header http.Header, _ error) {
	const mostBytes = 256 << 20
	err := c.Retry.Do(ctx, func(a *retry.Attempt) error {
		response, err := c.get(a, address, http.Header{"Accept": {"application/json"}})
		if err != nil {
			return err
		}
		defer finish(response)
		if header = response.Header; response.StatusCode != http.StatusOK {
			return refusal(response)
		}
		data, err := io.ReadAll(io.LimitReader(a.Watch(response.Body), mostBytes))
		if err != nil {
			return endedEarly(err, false)
		}
		if err := json.Unmarshal(data, &value); err != nil {
			return fmt.Errorf("the server's answer is not the JSON that was asked for: %w", err)
		}
		return nil
	})
	return value, header, err
}

// endedEarly keeps only the text of an error, which must not pass for the end of a file.
func endedEarly(err error, advanced bool) error {
	return &retry.Transient{Err: fmt.Errorf("the response ended early: %s", err.Error()), Advanced: advanced}
}
