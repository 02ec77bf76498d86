package tune

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func text(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }

var results = map[string]func() *mcp.CallToolResult{
	"plain": func() *mcp.CallToolResult { return &mcp.CallToolResult{Content: text("<é>\x00\"\xff}}")} },
	"structured": func() *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: text(""), StructuredContent: map[string]any{"b": 1.5, "a": nil}}
	},
	"zero":     func() *mcp.CallToolResult { return &mcp.CallToolResult{Content: text("0"), StructuredContent: 0} },
	"error":    func() *mcp.CallToolResult { return &mcp.CallToolResult{Content: text("no"), IsError: true} },
	"meta":     func() *mcp.CallToolResult { return &mcp.CallToolResult{Content: text("m"), Meta: mcp.Meta{"k": "v"}} },
	"two":      func() *mcp.CallToolResult { return &mcp.CallToolResult{Content: append(text("a"), text("b")...)} },
	"image":    func() *mcp.CallToolResult { return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{}}} },
	"question": func() *mcp.CallToolResult { return &mcp.CallToolResult{RequestState: "s"} },
	"failure":  func() *mcp.CallToolResult { return nil },
}

// shop returns a way to call a server, and a way to add a tool to it.
func shop(tuned bool) (call func(method, name, meta string) (int, any), add func(name string)) {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	addTool := server.AddTool
	if tuned {
		addTool = AddTool(server)
		server.AddReceivingMiddleware(Middleware)
	}
	add = func(name string) {
		schema := `{"type": "object", "properties": {"a": {"type": "string"}}}`
		if name == "mirrored" {
			schema = strings.Replace(schema, `"string"`, `"string", "x-mcp-header": "A"`, 1)
		}
		addTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name == "who" {
				seen := []any{req.ClientInfo(), req.ClientCapabilities(), req.Params.GetProgressToken(), req.Params.Arguments}
				return &mcp.CallToolResult{Content: text(""), StructuredContent: seen}, nil
			}
			if result := results[name](); result != nil {
				return result, nil
			}
			return nil, errors.New("failed")
		})
	}
	transport := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	return func(method, name, meta string) (status int, reply any) {
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":"\"result\":{\"_meta\":","method":%q,"params":{"name":%q,"arguments":{"a":"x"},"_meta":%s}}`, method, name, meta)
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "/", strings.NewReader(body))
		r.Header = http.Header{"Accept": {"*/*"}, "Content-Type": {"application/json"}, "Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": {name}}
		if tuned {
			transport.ServeHTTP(Request(w, r, []byte(body)))
		} else {
			transport.ServeHTTP(w, r)
		}
		_ = json.Unmarshal(w.Body.Bytes(), &reply)
		return w.Code, reply
	}, add
}

const (
	version      = `"` + mcp.MetaKeyProtocolVersion + `":"2026-07-28"`
	capabilities = `,"` + mcp.MetaKeyClientCapabilities + `":`
	info         = `,"` + mcp.MetaKeyClientInfo + `":`
	usualMeta    = `{` + version + capabilities + `{"elicitation":{"form":{}}}` + info + `{"name":"é","version":"1"}, "progressToken" : 7 }`
)

// The plain SDK is the judge of what a _meta means, and of whether it is valid.
func FuzzTuningChangesNoMeta(f *testing.F) {
	for _, rest := range []string{
		``, capabilities + `null`, capabilities + `[]`, capabilities + `{"roots":{"listChanged":true},"extensions":{"x":{}}}`,
		capabilities + `{"roots":1}`, capabilities + `{"elicitation":"yes"}`, capabilities + `{"Elicitation":1}`,
		capabilities + `{}` + info + `null`, capabilities + `{}` + info + `{"name":1}`, capabilities + `{}` + info + `{"icons":[{"src":"x"}]}`,
		capabilities + `{"elicitation":{}}` + capabilities + `{}`, capabilities + `{"elicitation":{}}},"_meta":{` + version + capabilities + `{}`,
		capabilities + `{"elicitation":{}}},"\u005fmeta":{` + version + capabilities + `{}`,
	} {
		f.Add(`{` + version + rest + `}`)
	}
	f.Add(usualMeta)
	plain, addPlain := shop(false)
	tuned, addTuned := shop(true)
	addPlain("who")
	addTuned("who")
	f.Fuzz(func(t *testing.T, meta string) {
		if !json.Valid([]byte(`{"_meta":`+meta+`}`)) || !utf8.ValidString(meta) {
			return // package serve refuses these first
		}
		wantStatus, want := plain("tools/call", "who", meta)
		if status, got := tuned("tools/call", "who", meta); status != wantStatus || status == 200 && !reflect.DeepEqual(got, want) {
			t.Errorf("\n got %d %v\nwant %d %v", status, got, wantStatus, want)
		}
	})
}

func TestTuningChangesNoReply(t *testing.T) {
	plain, addPlain := shop(false)
	tuned, addTuned := shop(true)
	names := []string{"mirrored"} // whose header is missing, which must still be refused
	for name := range results {
		names = append(names, name)
	}
	for _, name := range names {
		addPlain(name)
		addTuned(name)
		for _, method := range []string{"tools/call", "tools/list", "tools/list", "resources/list"} {
			wantStatus, want := plain(method, name, usualMeta)
			if status, got := tuned(method, name, usualMeta); status != wantStatus || want == nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s %s:\n got %d %v\nwant %d %v", method, name, status, got, wantStatus, want)
			}
		}
	}
}
