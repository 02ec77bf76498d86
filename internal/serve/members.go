package serve

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Without returns a result that is sent without some of its members.
func Without(result mcp.Result, members ...string) mcp.Result { return trimmed{result, members} }

type trimmed struct {
	mcp.Result
	without []string
}

func (t trimmed) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(t.Result)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	for _, name := range t.without {
		delete(members, name)
	}
	return json.Marshal(members)
}
