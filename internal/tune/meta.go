package tune

import (
	"bytes"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

// The SDK decodes a request's _meta four times, making a map of over a kilobyte
// for each object in it, and then encodes and decodes the client's description
// again to check its types. That is over half of all that a request allocates.
// So the description is checked here, once and against the SDK's own types, and
// is put back before any handler looks. Handlers read it as always, with
// req.ClientInfo and req.ClientCapabilities.

// A client is how a request describes its sender.
type client struct{ info, capabilities json.RawMessage }

// liftClient returns body with no clientInfo and empty clientCapabilities. A
// body with anything odd about either is left whole, for the SDK to judge.
func liftClient(body []byte) ([]byte, client) {
	// A repeated key, which an escape could hide, is read differently by different parsers.
	once := func(key string) bool { return bytes.Count(body, []byte(key)) == 1 }
	if !once(`"params"`) || !once(`"_meta"`) || bytes.Contains(body, []byte(`\u00`)) {
		return body, client{}
	}
	meta := gjson.GetBytes(body, "params._meta")
	var c client
	rest := append(make([]byte, 0, len(body)), body[:meta.Index]...)
	rest = append(rest, `{"`+mcp.MetaKeyClientCapabilities+`":{}`...)
	for key, value := range meta.ForEach {
		switch key.Str {
		case mcp.MetaKeyClientInfo:
			c.info = json.RawMessage(value.Raw)
		case mcp.MetaKeyClientCapabilities:
			c.capabilities = json.RawMessage(value.Raw)
		default:
			rest = append(append(append(append(rest, ','), key.Raw...), ':'), value.Raw...)
		}
	}
	if !fits[mcp.ClientCapabilities](c.capabilities) || c.info != nil && !fits[mcp.Implementation](c.info) {
		return body, client{}
	}
	return append(append(rest, '}'), body[meta.Index+len(meta.Raw):]...), c
}

func fits[T any](object []byte) bool {
	_, err := json.Parse(object, new(T), json.DontMatchCaseInsensitiveStructFields|json.ZeroCopy)
	return err == nil && object[0] == '{'
}

func (c client) restore(req mcp.Request) {
	if c.capabilities == nil || !mcp.HasParams(req) || req.GetParams().GetMeta() == nil {
		return
	}
	meta := req.GetParams().GetMeta()
	if meta[mcp.MetaKeyClientCapabilities] = c.capabilities; c.info != nil {
		meta[mcp.MetaKeyClientInfo] = c.info
	}
}
