package web

import (
	"context"
	"net/http"
	"sync"
)

// redirects remembers where URLs lead. A server that redirects may limit how often it is asked, and a file takes many requests.
type redirects struct {
	mu     sync.Mutex
	routes map[string]*route
}

// mostRoutes is more than the files that are read at a time.
const mostRoutes = 4 << 10

// route is where one URL leads.
type route struct {
	known chan struct{} // is closed once the first response has come
	to    *target       // or nil if there was no redirect
}

// target is the end of some redirects, which may be signed and expire.
type target struct {
	address string
	header  http.Header // of the first redirect
}

// find returns a URL's route, and whether that is new: the caller must then make it known.
func (r *redirects) find(address string) (_ *route, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found := r.routes[address]; found != nil {
		return found, false
	}
	if r.routes == nil {
		r.routes = map[string]*route{}
	}
	for other := range r.routes {
		if len(r.routes) < mostRoutes {
			break
		}
		delete(r.routes, other)
	}
	r.routes[address] = &route{known: make(chan struct{})}
	return r.routes[address], true
}

// forget drops a URL's route if it is still a certain one, or for nil any.
func (r *redirects) forget(address string, old *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old == nil || r.routes[address] == old {
		delete(r.routes, address)
	}
}

// getMoved is get, straight from where a URL is known to lead. One request finds that out, again once the target
// refuses, and the others wait for its response to start. The target is nil if there was no redirect.
func (c *Client) getMoved(ctx context.Context, address string, header http.Header) (*http.Response, *target, error) {
	for {
		r, isNew := c.moved.find(address)
		if isNew {
			return c.follow(ctx, address, header, r)
		}
		select {
		case <-r.known:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
		if r.to == nil {
			response, err := c.get(ctx, address, header)
			to := targetOf(response)
			if to != nil {
				c.moved.forget(address, r)
			}
			return response, to, err
		}
		response, err := c.get(ctx, r.to.address, header)
		if err == nil && !hasExpired(response.StatusCode) {
			return response, r.to, nil
		}
		if ctx.Err() == nil {
			c.moved.forget(address, r)
		}
		if err != nil {
			return nil, nil, err
		}
		finish(response)
	}
}

// hasExpired reports whether a status is one that stores give for an old signature.
func hasExpired(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden ||
		status == http.StatusNotFound || status == http.StatusGone
}

func (c *Client) follow(ctx context.Context, address string, header http.Header, r *route) (*http.Response, *target, error) {
	defer close(r.known)
	response, err := c.get(ctx, address, header)
	to := targetOf(response)
	if err == nil && response.StatusCode < http.StatusBadRequest {
		r.to = to
	} else {
		c.moved.forget(address, r)
	}
	return response, to, err
}

// targetOf returns nil unless there is a response, which has come after redirects.
func targetOf(response *http.Response) *target {
	if response == nil || response.Request == nil || response.Request.Response == nil {
		return nil
	}
	first := response.Request.Response
	for first.Request != nil && first.Request.Response != nil {
		first = first.Request.Response
	}
	return &target{response.Request.URL.String(), first.Header}
}
