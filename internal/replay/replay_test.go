package replay

import (
	"fmt"
	"strings"
	"testing"
)

func TestOldRepliesGoAndWaitingStreamsStay(t *testing.T) {
	s := NewStore()
	write := func(stream, data string) {
		if err := s.Open(t.Context(), "session", stream); err != nil {
			t.Fatal(err)
		}
		if err := s.Append(t.Context(), "session", stream, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	resumable := func(stream string) bool {
		for _, err := range s.After(t.Context(), "session", stream, -1) {
			return err == nil
		}
		return false
	}
	write("waiting", `{"id":1,"method":"elicitation/create"}`)
	const replies = 40
	for i := range replies {
		write(fmt.Sprint(i), `{"id":1,"result":"`+strings.Repeat("x", MaxBytes/20)+`"}`)
	}
	if resumable("0") || !resumable(fmt.Sprint(replies-1)) || !resumable("waiting") {
		t.Error("want the first reply gone, and the last one and the question kept")
	}
	if err := s.SessionClosed(t.Context(), "session"); err != nil || resumable("waiting") || len(s.open) > 0 {
		t.Errorf("the closed session is still there (%v)", err)
	}
}
