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

// Minted returns the token that the response hands out for the first time.
func (x Exchange) Minted() (Token, bool) {
	sent, received := x.Sent(), x.Received()
	if len(received) == 0 || len(sent) > 0 && received[0].Kind != StateToken {
		return Token{}, false
	}
	return received[0], true
}

// Gist is [Exchange.Outcome], with what a shopper would look for in the reply.
func (x Exchange) Gist() string {
	cart := x.Reply().Get("result.structuredContent")
	if token, ok := x.Minted(); ok && token.Kind != StateToken {
		return fmt.Sprintf("%d new %s", x.Status, token)
	} else if cart.Get("total").Exists() {
		return fmt.Sprintf("%d %s, %s", x.Status, cart.Get("status").Str, cart.Get("total").Str)
	}
	return x.Outcome()
}

// Brief shows entries at a line for each exchange, for following a whole
// conversation. A held request gets a line for each of its moments.
func Brief(entries []Entry) string {
	var b strings.Builder
	for _, m := range Timeline(entries) {
		switch x := m.Entry.Exchange; {
		case m.Kind == Noted:
			tone := Faint
			if m.Entry.Note.Alarm {
				tone = Bad
			}
			b.WriteString(paint(tone, "     "+Clip(m.Entry.Note.Text, Width-10)) + "\n")
		case m.Kind == Interim:
			b.WriteString(briefLine(*x, "←", m.Event.Data.Title(), "", paint(Faint, "  on the open stream")))
		case m.Kind == Requested && x.Held():
			b.WriteString(briefLine(*x, "→", x.Title(), x.Carried(), paint(Faint, "  stays open")))
		case m.Kind == Ended && x.Held():
			b.WriteString(briefLine(*x, " ", "", "", briefOutcome(*x)))
		case m.Kind == Ended:
			b.WriteString(briefLine(*x, "→", x.Title(), x.Carried(), briefOutcome(*x)))
		}
	}
	return b.String()
}

// Carried shows the most telling token in the request, if there is one.
func (x Exchange) Carried() string {
	if sent := x.Sent(); len(sent) > 0 {
		return sent[0].String()
	}
	return ""
}

func briefLine(x Exchange, arrow, title, carried, rest string) string {
	who := Clip(cmp.Or(x.Instance, "-"), 2)
	return fmt.Sprintf("%s %s %s %-26s %-18s %s\n", paint(Faint, fmt.Sprintf("%2d", x.Seq)), arrow,
		paint(instanceColor(who), who), Clip(title, 26), carried, rest)
}

func briefOutcome(x Exchange) string {
	tone := Good
	if x.Failed() {
		tone = Bad
	}
	return "← " + paint(tone, Clip(x.Gist(), Width-58))
}
