package wire

import (
	"cmp"
	"fmt"
	"strings"
)

// A Token is a value that carries state from one request to the next.
type Token struct{ Kind, Value string }

// The kinds of [Token].
const (
	SessionToken = "session"
	HandleToken  = "cartId"
	StateToken   = "requestState"
)

// Sent returns the tokens in the request, the most telling first.
func (x Exchange) Sent() []Token {
	return tokens(x.Request.Get("params.requestState").Str, x.Request.Get("params.arguments.cartId").Str, x.RequestHeader.Get(SessionHeader))
}

// Received returns the tokens in the response, the most telling first.
func (x Exchange) Received() []Token {
	reply := x.Reply()
	return tokens(reply.Get("result.requestState").Str, reply.Get("result.structuredContent.cartId").Str, x.ResponseHeader.Get(SessionHeader))
}

func tokens(state, handle, session string) []Token {
	var found []Token
	for _, t := range []Token{{StateToken, state}, {HandleToken, handle}, {SessionToken, session}} {
		if t.Value != "" {
			found = append(found, t)
		}
	}
	return found
}

// String shows enough of a token to tell it from others. A requestState is told
// by its end, where signatures are.
func (t Token) String() string {
	if value := []rune(t.Value); t.Kind == StateToken {
		return t.Kind + " …" + Printable(string(value[max(0, len(value)-4):]))
	}
	return t.Kind + " " + Clip(t.Value, 7)
}

// minted returns the token that the response hands out for the first time.
func (x Exchange) minted() (Token, bool) {
	sent, received := x.Sent(), x.Received()
	if len(received) == 0 || len(sent) > 0 && received[0].Kind != StateToken {
		return Token{}, false
	}
	return received[0], true
}

// Gist is [Exchange.Outcome], with what a shopper would look for in the reply.
func (x Exchange) Gist() string {
	cart := x.Reply().Get("result.structuredContent")
	if token, ok := x.minted(); ok && token.Kind != StateToken {
		return fmt.Sprintf("%d new %s", x.Status, token)
	} else if cart.Get("total").Exists() {
		return fmt.Sprintf("%d %s, %s", x.Status, cart.Get("status").Str, cart.Get("total").Str)
	}
	return x.Outcome()
}

// Brief shows an entry in one line, for following a whole conversation.
func Brief(entry Entry) string {
	if note := entry.Note; note != nil {
		tone := Faint
		if note.Alarm {
			tone = Bad
		}
		return paint(tone, "       "+Clip(note.Text, Width-12))
	}
	x := *entry.Exchange
	carried, tone := "", Good
	if sent := x.Sent(); len(sent) > 0 {
		carried = sent[0].String()
	}
	if x.Failed() {
		tone = Bad
	}
	who := Clip(cmp.Or(x.Instance, "?"), 2)
	return fmt.Sprintf("%s → %s %-26s %-18s ← %s", paint(Faint, fmt.Sprintf("%2d", x.Seq)),
		paint(instanceColor(who), who), Clip(x.Title(), 26), carried, paint(tone, Clip(strings.TrimSpace(x.Gist()), Width-59)))
}
