package scenario

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

const clean = `steps:
  - call: make
    save: {id: "items.0.id"}
  - call: use
    with: {id: "${id}", day: "2027-01-02", n: 2}
`

func TestAScenarioAsPeopleSaveIt(t *testing.T) {
	want, err := Parse([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"Windows":  "\uFEFF" + strings.ReplaceAll(clean, "\n", " \r\n"),
		"UTF-16":   string(wide),
		"unquoted": strings.Replace(clean, `{id: "${id}", day: "2027-01-02", n: 2}`, "\n      id: ${id}\n      day: 2027-01-02\n      n: 2", 1),
		"JSON":     "{\"steps\": [\n\t{\"call\": \"make\",\n\t\"save\": {\"id\": \"items.0.id\"}},\n\t" + `{"call":"use","with":{"id":"${id}","day":"2027-01-02","n":2}}]}`,
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for edit, want := range map[[2]string]string{
		{`"${id}"`, `${id}`}:          `line 5: inside { }`,
		{`${id}`, `${cart}`}:          `line 5: unknown name "cart"`,
		{`with:`, `args:`}:            `line 5: unknown key "args"`,
		{`n: 2`, `n: 0123`}:           "line 5: 0123 could be",
		{`n: 2`, `n: yes`}:            "line 5: yes could be",
		{`n: 2`, `n:2`}:               "line 5: put a space",
		{`n: 2`, `day: 2`}:            `line 5: "day" is given twice`,
		{`"items.0.id"`, `/\d+/`}:     "line 3: a regexp",
		{`call: use`, `once: id`}:     "line 4: the step needs call",
		{`    with`, "\twith"}:        "line ",
		{`steps`, `Steps`}:            `line 1: unknown key "Steps"`,
		{`n: 2}`, "n: 2}\n---\na: 1"}: "line 6: a second document",
		{clean, "steps: &a [*a]"}:     "line 1: ",
		{clean, ""}:                   "line 1: the file is empty",
	} {
		if _, err := Parse([]byte(strings.Replace(clean, edit[0], edit[1], 1))); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %s", edit[1], err, want)
		}
	}
}

func TestSavedValuesKeepTheirType(t *testing.T) {
	steps, _ := Parse([]byte(clean))
	saved := Values{}
	result := gjson.Parse(`{"content":[{"type":"image"},{"type":"text","text":"{\"items\":[{\"id\":9007199254740993}]}"}]}`)
	if err := steps[0].Judge(result, saved); err != nil {
		t.Fatal(err)
	}
	got, _ := json.Marshal(saved.Fill([]any{"${id}", "#${id}", "$${id}"}))
	if string(got) != `[9007199254740993,"#9007199254740993","${id}"]` {
		t.Errorf("%s", got)
	}
	if Same(saved["id"], json.Number("9007199254740992")) || !Same("2", json.Number("2.0")) || Same("2", "2.0") {
		t.Error("Same misjudges numbers")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("steps:\n- call: a\n  with: &x {a: *x}\n")
	f.Fuzz(func(t *testing.T, text string) {
		steps, err := Parse([]byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("an error without a line: %v", err)
		}
		for _, step := range steps {
			if _, cannot := json.Marshal(step.With); err == nil && cannot != nil {
				t.Fatalf("arguments that cannot be sent: %v", cannot)
			}
		}
	})
}
