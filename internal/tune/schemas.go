package tune

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var anyObject = json.RawMessage(`{"type":"object"}`)

// AddTool returns a stand-in for server.AddTool.
//
// On every call of a tool, the SDK encodes and decodes its input schema to look
// for x-mcp-header, and Server.AddTool uses the schema for nothing else. So a
// tool without one is registered with an empty schema, and listed with its own.
func AddTool(server *mcp.Server) func(*mcp.Tool, mcp.ToolHandler) {
	var originals sync.Map // by the *mcp.Tool that was registered
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
				for i, tool := range list.Tools {
					if original, ok := originals.Load(tool); ok {
						list.Tools[i] = original.(*mcp.Tool)
					}
				}
			}
			return result, err
		}
	})
	return func(tool *mcp.Tool, handler mcp.ToolHandler) {
		server.AddTool(tool, handler) // so that the SDK checks the real schema
		if schema, err := json.Marshal(tool.InputSchema); err == nil && !bytes.Contains(schema, []byte("x-mcp-header")) {
			slim := *tool
			slim.InputSchema = anyObject
			originals.Store(&slim, tool)
			server.AddTool(&slim, handler)
		}
	}
}
