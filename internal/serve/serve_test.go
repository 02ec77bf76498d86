package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAPanicIsOneFailedRequest(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddReceivingMiddleware(Contain)
	server.AddTool(&mcp.Tool{Name: "boom", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { panic("a private detail") })
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer web.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "boom"}); !strings.Contains(fmt.Sprint(err), "internal error") {
		t.Errorf("the panic came back as: %v", err)
	}
	if _, err := session.ListTools(t.Context(), nil); err != nil {
		t.Errorf("the next request: %v", err)
	}
}

func TestEachCallerHasABucketUntilItIsFullAgain(t *testing.T) {
	l, now := newLimiter(2), time.Now()
	one, other := caller{address: "x"}, caller{subject: "x"}
	got := fmt.Sprint(l.allow(one, now), l.allow(one, now), l.allow(one, now), l.allow(other, now), l.allow(one, now.Add(time.Second/2)))
	if got != "true true false true true" {
		t.Error(got)
	}
	if l.allow(one, now.Add(time.Minute)); len(l.buckets) != 1 {
		t.Errorf("%d buckets are kept for one active caller", len(l.buckets))
	}
}

func TestAccept(t *testing.T) {
	for accept, want := range map[string]bool{
		"": true, "*/*": true, "application/*": true, "text/html, */*;q=0.1": true, "Application/JSON; charset=utf-8": true,
		"text/event-stream": false, "*/*, application/json;q=0": false, "application/json; q=0.000": false,
	} {
		if accepts([]string{accept}, "application/json") != want {
			t.Errorf("Accept: %s: want %v", accept, want)
		}
	}
}

func depthOf(text string) (deepest int) {
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := tokens.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
}

// The standard library is the judge: what passes the intake is shallow JSON
// with the method that the rate limit saw, and what does not gets a JSON error.
func FuzzIntake(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools\/call","Method":"x"}`,
		`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"inputResponses":{"a":{"action":"accept","content":[]},"b":1}}}`,
		`{"jsonrpc":"2.0","id":1.0,"result":{"action":"decline","content":"x"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"x","params":` + strings.Repeat(`{"[":`, 32) + "1" + strings.Repeat("}", 33),
		strings.Repeat("[", 40), "\uFEFF{}", `{"id":1,"method":2}`,
	} {
		f.Add(seed, "*/*;q=1", "")
	}
	f.Fuzz(func(t *testing.T, body, accept, contentType string) {
		passed := false
		in := &intake{"application/json", newLimiter(0), func(_ http.ResponseWriter, r *http.Request, m Message) {
			passed = true
			var fields map[string]json.RawMessage
			var method string
			data, _ := io.ReadAll(r.Body)
			err := json.Unmarshal(data, &fields)
			if _ = json.Unmarshal(fields["method"], &method); err != nil || depthOf(string(data)) > MaxDepth || method != "" && method != m.Method {
				t.Fatalf("passed %q as %q (%v)", data, m.Method, err)
			}
		}}
		r, w := httptest.NewRequest("POST", "/mcp", strings.NewReader(body)), httptest.NewRecorder()
		r.Header = http.Header{"Accept": {accept}, "Content-Type": {contentType}}
		if in.ServeHTTP(w, r); !passed && (w.Code/100 != 4 || !json.Valid(w.Body.Bytes())) {
			t.Fatalf("refused with %d %q", w.Code, w.Body)
		}
	})
}
