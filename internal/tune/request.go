package tune

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A shortcut carries, around the SDK, the parts of one request and its reply on
// which the SDK is slow. It is that request's response writer too.
type shortcut struct {
	http.ResponseWriter
	request context.Context

	client client                      // see meta.go
	result atomic.Pointer[placeholder] // see results.go; set on the SDK's goroutine
}

type shortcutKey struct{}

// revision is the one whose requests and results this package knows.
const revision = "2026-07-28"

// Request prepares a request, whose body is valid JSON, for a stateless
// transport with JSONResponse. Its server must have [Middleware].
func Request(w http.ResponseWriter, r *http.Request, body []byte) (http.ResponseWriter, *http.Request) {
	if method := r.Header.Get("Mcp-Method"); (method == "tools/call" || method == "tools/list") && r.Header.Get("Mcp-Protocol-Version") == revision {
		s := &shortcut{ResponseWriter: w, request: r.Context()}
		body, s.client = liftClient(body)
		w, r = s, r.WithContext(context.WithValue(r.Context(), shortcutKey{}, s))
	} else {
		r = r.WithContext(r.Context()) // net/http must keep seeing the original's body
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return w, r
}

// Middleware is the receiving middleware that completes [Request], and does
// nothing without it. Add it first, so that other middleware sees requests and
// results as they really are.
func Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	var lastList atomic.Pointer[encodedList]
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		s, ok := ctx.Value(shortcutKey{}).(*shortcut)
		if !ok {
			return next(ctx, method, req)
		}
		s.client.restore(req)
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		return s.liftResult(result, &lastList), nil
	}
}

// Unwrap lets [http.ResponseController] flush through the shortcut.
func (s *shortcut) Unwrap() http.ResponseWriter { return s.ResponseWriter }
