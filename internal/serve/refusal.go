package serve

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// CodeBusy is the JSON-RPC error code of a 429 or 503. It lies outside the range
// that JSON-RPC and MCP reserve.
const CodeBusy = -31429

// A Refusal is a JSON-RPC error, and the HTTP status to send it with.
type Refusal struct {
	Status  int    `json:"-"`
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

// Refuse returns a [Refusal] with a formatted message.
func Refuse(status, code int, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(status int, format string, args ...any) *Refusal {
	return Refuse(status, jsonrpc.CodeInvalidRequest, format, args...)
}

// Send writes the refusal as the reply to a message.
func (refusal *Refusal) Send(w http.ResponseWriter, to Message) {
	w.Header().Set("Content-Type", "application/json")
	if refusal.Code == CodeBusy {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(struct { // fails only if the client has left
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id,omitempty"`
		Error   *Refusal        `json:"error"`
	}{"2.0", to.ID, refusal})
}
