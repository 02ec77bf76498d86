package serve

import (
	"bytes"

	"github.com/segmentio/encoding/json"
)

// An answer is a person's reply to a form, as far as it can be read.
type answer struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
}

// readAnswer leaves out content that is no object, so that a no still counts
// whatever came with it, and a yes has to come with its form.
func readAnswer(raw []byte) (a answer, ok bool) {
	if len(raw) == 0 || decode(raw, &a) != nil || a.Action == "" {
		return answer{}, false
	}
	if decode(a.Content, new(map[string]any)) != nil {
		a.Content = nil
	}
	return a, true
}

// withTidyAnswers returns the message's body without the parts of its answers
// that cannot be read. The SDK would refuse the whole message for one of them.
//
// Whatever is encoded here has just been decoded, so encoding cannot fail.
func (m Message) withTidyAnswers() []byte {
	if a, ok := readAnswer(m.Result); ok {
		m.Result, _ = json.Marshal(a)
	} else if !m.tidyInputResponses() {
		return m.body
	}
	body, _ := json.Marshal(m)
	return body
}

func (m *Message) tidyInputResponses() (changed bool) {
	const key = "inputResponses"
	var params, responses map[string]json.RawMessage
	if !bytes.Contains(m.Params, []byte(key)) || m.ReadParams(&params) != nil || params[key] == nil {
		return false
	}
	answers := map[string]answer{}
	_ = decode(params[key], &responses) // if it is no object, it holds no answer
	for name, raw := range responses {
		if a, ok := readAnswer(raw); ok {
			answers[name] = a
		}
	}
	params[key], _ = json.Marshal(answers)
	m.Params, _ = json.Marshal(params)
	return true
}
