// Package scenario reads mcpcheck's scenarios, and judges results by them.
package scenario

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// A Step is one tool call, and what to make of its result.
type Step struct {
	Line   int
	Call   string
	With   map[string]any
	Answer map[string]any // nil if the step expects no question
	Save   []Save
	Expect []Expect
	Once   *Selector
}

// NoticesLoss reports whether the step could fail because earlier state is gone.
func (s Step) NoticesLoss() bool { return len(s.Expect) > 0 || strings.Contains(Text(s.With), "${") }

// A Save gives a part of a result a name.
type Save struct {
	Name string
	From Selector
}

// An Expect is a value that a part of a result must have.
type Expect struct {
	At   Selector
	Want any
}

// A Selector picks a part of a tool's result: a dotted path, or /a regexp/.
type Selector struct {
	source  string
	pattern *regexp.Regexp
}

func (s Selector) String() string { return s.source }

// In returns the part of result that s selects.
func (s Selector) In(result gjson.Result) (value any, found bool) {
	var texts []string
	for _, block := range result.Get(`content.#(type=="text")#.text`).Array() {
		texts = append(texts, block.Str)
	}
	text := strings.Join(texts, "\n")
	if s.pattern != nil {
		if match := s.pattern.FindStringSubmatch(text); match != nil {
			return match[1], true
		}
		return nil, false
	} else if s.source == "text" {
		return text, true
	}
	at := result.Get("structuredContent")
	if at.Type == gjson.Null && len(texts) > 0 && gjson.Valid(texts[0]) {
		at = gjson.Parse(texts[0])
	}
	for key := range strings.SplitSeq(s.source, ".") {
		at = at.Get(gjson.Escape(key))
	}
	decoder := json.NewDecoder(strings.NewReader(at.Raw))
	decoder.UseNumber() // a 64-bit id must go back as it came
	err := decoder.Decode(&value)
	return value, err == nil
}

// Values are what earlier steps have saved.
type Values map[string]any

// Unique is the name of a value that is new in each run of a scenario.
const Unique = "unique"

// NewValues returns the values with which a run begins.
func NewValues() Values { return Values{Unique: strings.ToLower(rand.Text()[:12])} }

// reference matches ${name}, and its escaped form $${name}.
var reference = regexp.MustCompile(`\$?\$\{([^{}]*)\}`)

// Fill returns value with every ${name} in it replaced.
func (v Values) Fill(value any) any {
	switch value := value.(type) {
	case string:
		if match := reference.FindStringSubmatch(value); match != nil && value == "${"+match[1]+"}" {
			return v[match[1]]
		}
		return reference.ReplaceAllStringFunc(value, func(ref string) string {
			if strings.HasPrefix(ref, "$$") {
				return ref[1:]
			}
			return Text(v[ref[2:len(ref)-1]])
		})
	case []any:
		filled := make([]any, len(value))
		for i, element := range value {
			filled[i] = v.Fill(element)
		}
		return filled
	case map[string]any:
		filled := make(map[string]any, len(value))
		for key, element := range value {
			filled[key] = v.Fill(element)
		}
		return filled
	}
	return value
}

// Judge holds a result to the step's expectations, and saves what it says to.
func (s Step) Judge(result gjson.Result, saved Values) error {
	for _, e := range s.Expect {
		got, found := e.At.In(result)
		switch want := saved.Fill(e.Want); {
		case !found:
			return fmt.Errorf("the result has no %s", e.At)
		case e.At.source == "text" && !strings.Contains(Text(got), Text(want)):
			return fmt.Errorf("the text lacks %q", Text(want))
		case e.At.source != "text" && !Same(got, want):
			return fmt.Errorf("%s is %s, not %s", e.At, Text(got), Text(want))
		}
	}
	for _, save := range s.Save {
		value, found := save.From.In(result)
		if !found {
			return fmt.Errorf("the result has no %s to save", save.From)
		}
		saved[save.Name] = value
	}
	return nil
}

// Text returns a string as it is, and any other value as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	data, _ := json.Marshal(value) // it came from JSON or YAML
	return string(data)
}

// Same reports whether two values agree. 2, 2.0 and "2" do, since YAML leaves
// quotes to taste and a regexp yields only text.
func Same(a, b any) bool {
	x, y := Text(a), Text(b)
	_, aIsText := a.(string)
	_, bIsText := b.(string)
	if x == y || aIsText && bIsText || wholeNumber.MatchString(x) && wholeNumber.MatchString(y) {
		return x == y
	}
	var p, q any
	return json.Unmarshal([]byte(x), &p) == nil && json.Unmarshal([]byte(y), &q) == nil && reflect.DeepEqual(p, q)
}

var wholeNumber = regexp.MustCompile(`^-?\d+$`)
