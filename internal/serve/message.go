package serve

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/segmentio/encoding/json"
)

// MaxDepth bounds the nesting of a body. The SDK's parsing costs depth times size.
const MaxDepth = 32

// A Message is the envelope of a JSON-RPC message.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`     // nil in a notification
	Method  string          `json:"method,omitempty"` // "" in a response
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`

	body []byte
}

// ReadParams decodes the params into v, which must not outlive the request.
func (m Message) ReadParams(v any) error {
	if len(m.Params) == 0 {
		return nil
	}
	return decode(m.Params, v)
}

// decode uses the SDK's parser and its rule on letter case, so that a guard and
// the SDK cannot read one body in two ways.
func decode(data []byte, v any) error {
	_, err := json.Parse(data, v, json.DontMatchCaseInsensitiveStructFields|json.DontCopyRawMessage)
	return err
}

func parseMessage(body []byte) (Message, *Refusal) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))) // as Windows editors save it
	if tooDeep(body) {
		return Message{}, invalid(http.StatusBadRequest, "the JSON is nested deeper than the limit of %d", MaxDepth)
	}
	if !utf8.Valid(body) || !json.Valid(body) {
		return Message{}, Refuse(http.StatusBadRequest, jsonrpc.CodeParseError, "the body is not JSON: %s", whyNotJSON(body))
	}
	if body[0] != '{' {
		return Message{}, invalid(http.StatusBadRequest, "the body must be one JSON-RPC message, an object; MCP has no batches")
	}
	m := Message{body: body}
	if err := decode(body, &m); err != nil {
		var id struct {
			ID json.RawMessage `json:"id"`
		}
		if decode(body, &id) != nil || !validID(id.ID) {
			id.ID = nil
		}
		return Message{ID: id.ID}, invalid(http.StatusBadRequest, `"jsonrpc" and "method" must be strings`)
	}
	switch {
	case m.ID != nil && !validID(m.ID):
		return Message{}, invalid(http.StatusBadRequest, "the id %.60s is not allowed; use a string, or an integer of up to 64 bits", m.ID)
	case m.Version != "2.0":
		return m, invalid(http.StatusBadRequest, `the message lacks "jsonrpc":"2.0"`)
	case m.Method == "" && m.ID == nil:
		return m, invalid(http.StatusBadRequest, `the message lacks a "method"`)
	case m.Method != "" && m.ID == nil && !strings.HasPrefix(m.Method, "notifications/"):
		return m, invalid(http.StatusBadRequest, `the request lacks an "id"`)
	}
	return m, nil
}

func whyNotJSON(body []byte) string {
	switch {
	case len(body) == 0:
		return "it is empty"
	case !utf8.Valid(body):
		return "it is not UTF-8"
	}
	return fmt.Sprintf("%.200v", json.Unmarshal(body, new(any)))
}

// validID allows what MCP allows, a string or an integer, so far as the SDK can
// echo it: it would answer the id 1.5 with the id 1.
func validID(id []byte) bool {
	if _, err := strconv.ParseInt(string(id), 10, 64); err == nil || bytes.HasPrefix(id, []byte(`"`)) {
		return true
	}
	f, err := strconv.ParseFloat(string(id), 64)
	return err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

func tooDeep(body []byte) bool {
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= MaxDepth {
		return false
	}
	for tokens := json.NewTokenizer(body); tokens.Next(); {
		if (tokens.Delim == '{' || tokens.Delim == '[') && tokens.Depth >= MaxDepth {
			return true
		}
	}
	return false
}
