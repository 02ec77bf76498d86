// Command servernew serves the cart over MCP 2026-07-28.
//
// Every request stands alone, so any instance can serve it. What must outlast a
// request is either in the store, named by a handle (tools.go), or carried by
// the client under a signature (requeststate.go).
package main

import (
	"context"

	"mcpcart/cartcore"
	"mcpcart/internal/cli"
	"mcpcart/internal/serve"
)

const (
	name     = "servernew"
	revision = "2026-07-28"
)

// A server is the shop, and all that this process knows besides.
type server struct {
	shop   *cartcore.Shop
	signer *signer // the same in every instance
}

func main() {
	keys := cli.Setting("STATE_KEYS", "", "`secrets` for requestState, separated by commas; the first signs, all verify", parseKeys)
	ttl := cli.Setting("LIST_TTL", "5m", "the `time` for which a client may keep a list", cli.Duration)
	serve.Main(serve.Program{
		Name:      name,
		Revision:  revision,
		Port:      3002,
		Store:     ".cart-store",      // a handle may come back to any process
		ReplyType: "application/json", // one reply, and nothing before it
		Build: func(ctx context.Context, store cartcore.Store) (serve.Endpoint, error) {
			signer, err := newSigner(ctx, *keys, store)
			if err != nil {
				return nil, err
			}
			s := &server{shop: cartcore.NewShop(store), signer: signer}
			return s.endpoint(*ttl), nil
		},
	})
}
