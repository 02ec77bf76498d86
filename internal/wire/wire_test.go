package wire

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func readStream(text string, chunk, limit int) (events []string) {
	s := &streamReader{limit: limit, emit: func(id, data string) { events = append(events, id+"|"+data) }}
	for part := range slices.Chunk([]byte(text), chunk) {
		s.write(part)
	}
	return events
}

const sample = "\uFEFFid: 1\r\ndata: a\r\ndata:b\r\n\r\n: comment\n\nevent: prime\rid: 2\r\rdata: {}\n\ndata: unfinished"

func TestStreamReader(t *testing.T) {
	if got := readStream(sample, 1000, 1000); !slices.Equal(got, []string{"1|a\nb", "2|", "|{}"}) {
		t.Errorf("%q", got)
	}
}

func FuzzStreamIsTheSameHoweverItIsCut(f *testing.F) {
	for chunk := range uint8(8) {
		f.Add(sample, chunk)
	}
	f.Fuzz(func(t *testing.T, text string, chunk uint8) {
		const limit = 16
		whole := readStream(text, len(text)+1, limit)
		if cut := readStream(text, int(chunk)+1, limit); !slices.Equal(whole, cut) {
			t.Fatalf("whole %q, cut %q", whole, cut)
		}
		if slices.ContainsFunc(whole, func(event string) bool { return len(event) > 2*limit+1 }) {
			t.Fatalf("over the limit: %q", whole)
		}
	})
}

func FuzzShownTextIsPrintableAndFits(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":"\u001b","method":"a\nb","params":{"` + "\x1b\xff" + `":"` + strings.Repeat("é ", 300) + `"}}`)
	f.Add(`{"result":{"requestState":"\u009b","structuredContent":{"cartId":"x","total":"\r"}}}`)
	f.Fuzz(func(t *testing.T, body string) {
		x := Exchange{Instance: "A", Method: "POST", Path: "/mcp", Status: 200, Request: Body(body), Response: Body(body)}
		pretty := Pretty(x)
		for line := range strings.SplitSeq(pretty+Brief([]Entry{{Exchange: &x}}), "\n") {
			if strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) || len([]rune(line)) > Width && strings.Contains(pretty, line) {
				t.Fatalf("%q", line)
			}
		}
	})
}

func TestAFullQueueDropsWholeEntriesAndSaysSo(t *testing.T) {
	reader, writer := io.Pipe()
	q, entry := NewQueue(writer), []byte(strings.Repeat("x", maxQueued/2)+"\n")
	for range 10 {
		_, _ = q.Write(entry)
	}
	lines, kept, dropped := bufio.NewReader(reader), 0, 0
	for kept+dropped < 10 {
		line, _ := lines.ReadString('\n')
		if n := int(Body(line).Get("droppedLogEntries").Int()); n > 0 {
			dropped += n
		} else if kept++; line != string(entry) {
			t.Fatalf("a line of %d bytes", len(line))
		}
	}
	if dropped == 0 {
		t.Error("nothing was dropped")
	}
}
