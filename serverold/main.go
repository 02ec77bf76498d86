// Command serverold serves the cart over MCP 2025-11-25.
//
// A client opens a session, and its later requests mean something only within
// it. The session lives in this process (session.go), so only this process can
// serve that client.
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpcart/cartcore"
	"mcpcart/internal/serve"
)

const (
	name     = "serverold"
	revision = "2025-11-25"
)

// A server is the shop, and all that this process knows besides.
type server struct {
	shop     *cartcore.Shop
	sessions *sessions // different in every instance
}

func main() {
	// The SDK's default is the later revision's code (Resources, Error Handling).
	mcp.CodeResourceNotFound = -32002 //nolint:staticcheck // it is deprecated along with the code
	serve.Main(serve.Program{
		Name:      name,
		Revision:  revision,
		Port:      3001,
		Store:     "memory",            // a cart cannot be reached once its session is gone
		ReplyType: "text/event-stream", // a question may come before the reply
		Build: func(ctx context.Context, store cartcore.Store) (serve.Endpoint, error) {
			s := &server{shop: cartcore.NewShop(store), sessions: newSessions(ctx)}
			return s.endpoint(), nil
		},
	})
}
