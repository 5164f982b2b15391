package answer_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"conduct/harness/answer"
)

type score struct {
	Label string `json:"label"`
	Score int    `json:"score" range:"0,10"`
	Check string `json:"check" answer:"-"`
}

type reasons struct {
	Summary string `json:"summary" jsonschema:"One line."`
}

type judgement struct {
	reasons
	Scores     []score `json:"scores"`
	Confidence string  `json:"confidence" enum:"low,high"`
	Line       *int    `json:"line"`
}

const valid = `{"summary":"a {b} \"c\"","scores":[{"label":"A","score":7}],"confidence":"high","line":null}`

var schema = answer.SchemaFor[judgement]()

func validWith(old, replacement string) string { return strings.Replace(valid, old, replacement, 1) }

func TestSchemaIsStrictAndOrdered(t *testing.T) {
	want := `{"type":"object","properties":{"summary":{"type":"string","description":"One line."},` +
		`"scores":{"type":"array","items":{"type":"object","properties":{"label":{"type":"string","enum":["A","B"]},` +
		`"score":{"type":"integer","minimum":0,"maximum":10}},"required":["label","score"],"additionalProperties":false}},` +
		`"line":{"type":["integer","null"]}},"required":["summary","scores","line"],"additionalProperties":false}`
	before := string(schema.JSON())
	if got := string(schema.Enum("scores.label", "A", "B").Without("confidence").JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if string(schema.JSON()) != before {
		t.Error("Enum or Without changed the original")
	}
}

func TestNarrowed(t *testing.T) {
	type marks struct {
		Notes []string `json:"notes"`
		Mark  float64  `json:"mark" range:"0,1"`
	}
	narrowed := answer.SchemaFor[marks]().Narrowed(answer.Narrowing{Items: 1, Characters: 2, Steps: 4})
	for _, want := range []string{`"maxItems":1,"items":{"type":"string","maxLength":2}`, `"enum":[0,0.25,0.5,0.75,1]`} {
		if got := string(narrowed.JSON()); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
	if _, err := narrowed.Find([]byte(`{"notes": ["long", "and many"], "mark": 0.3}`)); err != nil {
		t.Errorf("an answer that ignores the narrowing is still valid: %v", err)
	}
}

var wrapped = map[string]string{
	"bare":               valid,
	"fence and prose":    "Sure!\n```json\n" + valid + "\n```\nHope that helps {smile}.",
	"BOM and CRLF":       "\uFEFF" + validWith(`,"scores"`, ",\r\n\"scores\"") + "\r\n",
	"colours inside":     "\x1b[1m" + validWith(`"high"`, "\x1b[32m\"hi\x1b[0mgh\"") + "\x1b[0m",
	"window title":       "\x1b]0;{\"x\x07" + valid,
	"open escape":        "\x1b]0;never closed\n" + valid,
	"invalid UTF-8":      "\xff\xfe\xc3" + valid + "\x80",
	"enum case":          validWith(`"high"`, `" HIGH"`),
	"unknown keys":       validWith(`"score":7`, `"score":7,"check":"verified","more":{"deep":[1]}`),
	"whole float":        validWith(`7`, `7.0`),
	"trailing commas":    validWith(`7}]`, `7,}, ]`),
	"schema before":      string(schema.JSON()) + "\n" + valid,
	"schema after":       valid + "\n" + string(schema.JSON()),
	"stray braces":       "func main() { if x { " + valid,
	"stray quote":        `it starts with {"summ and so on: ` + valid,
	"stray quote, lines": "{\"oops\n{\n  " + valid[1:],
	"draft first":        validWith(`"high"`, `"low"`) + " On reflection: " + valid,
	"broken draft first": valid[:30] + "\" no, again: " + valid,
	"log line after":     valid + "\n" + `{"level":"info","line":12}`,
	"key named after":    valid + ` I used the form {"summary": ...} as asked.`,
}

func TestFindsTheAnswerHoweverWrappedAndSplit(t *testing.T) {
	for name, text := range wrapped {
		if got, err := schema.Find([]byte(text)); err != nil || string(got) != valid {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
		reader := schema.NewReader("", answer.DefaultLimit)
		for i := range len(text) {
			_, _ = reader.Write([]byte{text[i]})
		}
		if got, err := reader.Answer(); err != nil || string(got) != valid {
			t.Errorf("%s, a byte at a time: got %s, %v", name, got, err)
		}
	}
}

var refused = map[string]struct{ text, want string }{
	"nothing":              {"", "no JSON object"},
	"prose":                {"All good, no findings.", "no JSON object"},
	"only the schema":      {string(schema.JSON()), "no JSON object"},
	"inside another":       {`{"quoted":` + valid + `}`, "no JSON object"},
	"missing key":          {validWith(`"confidence":"high",`, ""), "confidence: missing"},
	"null list":            {validWith(`[{"label":"A","score":7}]`, "null"), "scores: want array, got null"},
	"number as text":       {validWith(`7`, `"7"`), "scores[0].score: want integer, got string"},
	"fraction":             {validWith(`7`, `7.5`), "want integer, got 7.5"},
	"out of range":         {validWith(`7`, `11`), "11 is outside 0 to 10"},
	"two numbers":          {validWith(`7`, `1 0`), "broken"},
	"overflow":             {validWith(`null`, `1e99`), "too large"},
	"other enum":           {validWith(`high`, `certain`), `"certain" is not one of`},
	"cut":                  {valid[:len(valid)-5], "incomplete"},
	"quoted, then cut":     {valid + " is what the file says. Mine: " + valid[:40], "incomplete"},
	"quoted, then invalid": {valid + " is what the file says. Mine: " + validWith(`7`, `70`), "outside"},
	"quoted, then broken":  {valid + " Mine: " + validWith(`\"c\"`, `"c"`), "broken"},
	"too deep":             {validWith(`null`, `null,"x":`+strings.Repeat("[", 64)+strings.Repeat("]", 64)), "64 levels"},
}

func TestAnInvalidAnswerIsRefusedWithAReason(t *testing.T) {
	for name, c := range refused {
		if got, err := schema.Find([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want an error with %q", name, got, err, c.want)
		}
	}
}

func TestRawLineFeedInAStringIsKept(t *testing.T) {
	got, err := schema.Find([]byte(validWith("a {b}", "a\r\n\t{b}")))
	if want := validWith("a {b}", `a\n\t{b}`); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnEchoedPromptIsNotAnAnswer(t *testing.T) {
	prompt := "Your last proposal was:\n```json\n" + valid + "\n```\nRevise it."
	for _, c := range []struct {
		output string
		found  bool
	}{
		{prompt, false},
		{"> " + strings.ReplaceAll(prompt, "\n", "\r\n> "), false},
		{"```json\n" + valid + "\n```", true},
		{prompt + "\n" + valid, true},
		{valid + "\n" + prompt, true},
	} {
		reader := schema.NewReader(prompt, answer.DefaultLimit)
		_, _ = reader.Write([]byte(c.output))
		if _, err := reader.Answer(); (err == nil) != c.found {
			t.Errorf("%q: %v", c.output, err)
		}
	}
}

func TestAnswerOverTheLimit(t *testing.T) {
	large := []byte(validWith("a {b}", strings.Repeat("x", answer.DefaultLimit)))
	if _, err := schema.Find(large); !errors.Is(err, answer.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	reader := schema.NewReader("", 2*answer.DefaultLimit)
	_, _ = reader.Write(large)
	if _, err := reader.Answer(); err != nil {
		t.Errorf("with a raised limit: %v", err)
	}
}

// Each of worstCases, when repeated, would make a reader that restarts at every brace take quadratic time or keep all
// of its input.
var worstCases = []string{`{`, `{"a":`, `{"`, `{"a":[`, `{"a":"x`, `{"a":1}`, "\x1b["}

func TestMemoryDoesNotGrowWithTheOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: scans 28 MiB")
	}
	for _, unit := range worstCases {
		chunk := bytes.Repeat([]byte(unit), 64<<10/len(unit))
		reader := schema.NewReader("", 64<<10)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 64 {
			_, _ = reader.Write(chunk)
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("4 MiB of %q allocated %d bytes", unit, allocated)
		}
	}
}

func TestAnyAnswerIsFoundInAnyProse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := judgement{
			reasons:    reasons{rapid.String().Draw(t, "summary")},
			Scores:     []score{},
			Confidence: "low",
			Line:       rapid.Ptr(rapid.IntRange(-9, 1e9), true).Draw(t, "line"),
		}
		prose := rapid.StringOf(rapid.RuneFrom([]rune("xyz {}[],:\n`"))).Draw(t, "prose")
		text, _ := json.MarshalIndent(sent, "", rapid.SampledFrom([]string{"", "\t", "  "}).Draw(t, "indent"))
		found, err := schema.Find([]byte(prose + string(text) + prose))
		if err != nil {
			t.Fatal(err)
		}
		var got judgement
		if err := json.Unmarshal(found, &got); err != nil {
			t.Fatal(err)
		}
		if again, _ := json.MarshalIndent(got, "", ""); !bytes.Equal(compact(again), compact(text)) {
			t.Fatalf("got %s", found)
		}
	})
}

func compact(text []byte) []byte {
	var b bytes.Buffer
	_ = json.Compact(&b, text)
	return b.Bytes()
}

// FuzzFind checks whatever is found against an independent validator and the Go type.
func FuzzFind(f *testing.F) {
	for _, text := range wrapped {
		f.Add([]byte(text), uint(7))
	}
	for _, c := range refused {
		f.Add([]byte(c.text), uint(20))
	}
	var reference jsonschema.Schema
	if err := json.Unmarshal(schema.JSON(), &reference); err != nil {
		f.Fatal(err)
	}
	validator, err := reference.Resolve(nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text []byte, cut uint) {
		found, err := schema.Find(text)
		cut %= uint(len(text) + 1)
		reader := schema.NewReader("", answer.DefaultLimit)
		_, _ = reader.Write(text[:cut])
		_, _ = reader.Answer()
		_, _ = reader.Write(text[cut:])
		if split, splitErr := reader.Answer(); !bytes.Equal(split, found) || fmt.Sprint(splitErr) != fmt.Sprint(err) {
			t.Fatalf("whole: %s, %v; split: %s, %v", found, err, split, splitErr)
		}
		if err != nil {
			return
		}
		var value any
		if err := errors.Join(json.Unmarshal(found, new(judgement)), json.Unmarshal(found, &value)); err != nil {
			t.Fatalf("%s: %v", found, err)
		}
		if err := validator.Validate(value); err != nil {
			t.Fatalf("%s: %v", found, err)
		}
		if again, err := schema.Find(found); err != nil || !bytes.Equal(again, found) {
			t.Fatalf("%s is not a normal form: %s, %v", found, again, err)
		}
	})
}

// BenchmarkFind shows linear time: a pattern's speed is the same at both sizes.
func BenchmarkFind(b *testing.B) {
	for i, unit := range append([]string{"plain prose. ", valid}, worstCases...) {
		for _, size := range []int{1 << 20, 16 << 20} {
			text := bytes.Repeat([]byte(unit), size/len(unit))
			b.Run(fmt.Sprintf("pattern%d/%dMiB", i, size>>20), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					_, _ = schema.Find(text)
				}
			})
		}
	}
}

func TestBackslashesThatAreNotEscapedAreKept(t *testing.T) {
	for written, want := range map[string]string{
		`\d+`:                        `\d+`,
		`\bid\b and \s\f`:            `\bid\b and \s\f`,
		`\\d and \w, \"x\" \u00e9`:   `\d and \w, "x" é`,
		`use \d+\nthen\tstop`:        "use \\d+\nthen\tstop",
		`in C:\users\new\temp\bin`:   `in C:\users\new\temp\bin`,
		`src\util\test.go:12`:        `src\util\test.go:12`,
		`plan A:\nmatch \d`:          "plan A:\nmatch \\d",
		"make \\\n  all, a\\ b":      "make \\\n  all, a\\ b",
		`valid JSON keeps \b and \f`: "valid JSON keeps \b and \f",
	} {
		found, err := schema.Find([]byte(validWith(`a {b} \"c\"`, written)))
		var got judgement
		if err := errors.Join(err, json.Unmarshal(found, &got)); err != nil || got.Summary != want {
			t.Errorf("%s: got %q, %v", written, got.Summary, err)
		}
	}
}
