package serve

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpcart/cartcore"
)

// Contain is receiving middleware that makes a panic one failed request, and
// tells the operator of panics and store failures. The SDK runs handlers on
// goroutines of its own, where net/http's recovery does not reach.
func Contain(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("panic", "method", method, "cause", cause, "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error; the server's log has the cause"}
			}
		}()
		result, err = next(ctx, method, req)
		if call, ok := result.(*mcp.CallToolResult); ok && call != nil && call.IsError {
			if failure := call.GetError(); cartcore.CodeOf(failure) == cartcore.Unavailable && ctx.Err() == nil {
				slog.Error("a tool call failed", "error", failure, "cause", errors.Unwrap(failure))
			}
		}
		return result, err
	}
}
