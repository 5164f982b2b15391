package conductor_test

import (
	"strings"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
)

const effortHarnesses = `
[harness.alpha]
effort_args = ["--effort={effort}"] # It then has all four levels.
image_args = ["--image={image}"]
[harness.beta]
efforts = ["high", "medium"]
reads_images = true
[harness.deep]
like = "alpha"
effort = "max"
`

func TestEachSeatGetsItsEffortAndTimeLimit(t *testing.T) {
	for name, c := range map[string]struct {
		flag                harness.Effort
		config, first       string
		short, timeoutFlag  time.Duration
		efforts, limit, why string
	}{
		"nothing is set":       {efforts: "default default no-setting", limit: "30m0s", why: "CLI's default"},
		"a short protocol":     {short: time.Minute, flag: "medium", efforts: "medium medium no-setting", limit: "1m0s"},
		"high makes it long":   {short: time.Minute, flag: "high", efforts: "high high no-setting", limit: "30m0s", why: "gamma has no setting"},
		"a lower level":        {config: "effort = 'max'", efforts: "max high no-setting", limit: "30m0s", why: "so it gets high"},
		"no lower level":       {short: time.Minute, config: "effort = 'max'", flag: "low", efforts: "low medium no-setting", limit: "1m0s"},
		"the harness's own":    {short: time.Minute, config: "effort = 'low'", first: "deep", efforts: "max medium no-setting", limit: "30m0s"},
		"the flag wins":        {first: "deep", flag: "medium", efforts: "medium medium no-setting", limit: "30m0s"},
		"the user's limit":     {config: "timeout = '2m'", flag: "high", efforts: "high high no-setting", limit: "2m0s"},
		"the flag's limit too": {config: "timeout = '2m'", timeoutFlag: time.Hour, efforts: "default default no-setting", limit: "1h0m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.define(effortHarnesses)
			e.Home.Write(repo.Files{".config/conduct/config.toml": c.config})
			e.req.Protocol.ShortTimeout = c.short
			e.req.Options.Effort = c.flag
			e.req.Options.Timeout = c.timeoutFlag
			if c.first != "" {
				e.named["voters"] = []string{c.first, "beta", "gamma"}
			}
			record := e.run(runfolder.Done)
			calls := lists.Filter(e.TakeCalls(), func(call inprocess.Call) bool { return call.Round == 0 })
			efforts := lists.Map(calls, func(call inprocess.Call) string { return string(call.Effort) })
			wantEqual(t, "efforts", strings.Join(efforts, " "), c.efforts)
			wantEqual(t, "time limit", calls[0].Timeout.String(), c.limit)
			wantEqual(t, "effort in the result", record.Result().Calls[0].Effort, calls[0].Effort)
			if report := repo.Text(t, record.Path("verdict.md")); !strings.Contains(report, c.why) {
				t.Errorf("the report lacks %q:\n%s", c.why, report)
			}
		})
	}
}

func TestAReseatedHarnessGetsTheRunsEffort(t *testing.T) {
	e := newEnv(t)
	e.define(effortHarnesses)
	e.Home.Write(repo.Files{".config/conduct/config.toml": "effort = 'max'"})
	e.failWhen(inprocess.Fail(harness.Auth), func(c inprocess.Call) bool { return c.Seat == "chair" && c.Harness == "beta" })
	record := e.run(runfolder.Paused)
	e.TakeCalls()
	e.Home.Remove(".config/conduct/config.toml")
	e.resume(record, runfolder.Decision{Seats: map[string][]string{"chair": {"alpha"}}}, runfolder.Done)
	wantEqual(t, "effort", e.wantCalls("close/1/chair")[0].Effort, harness.MaxEffort)
}

func TestAFallbackGetsItsOwnEffortAndTimeLimit(t *testing.T) {
	e := newEnv(t)
	e.define(effortHarnesses)
	e.req.Protocol.ShortTimeout = time.Minute
	e.failBeta(harness.Auth, time.Hour, false)
	e.runRecovering(conductor.Recovery{Fallbacks: []string{"deep"}}, runfolder.Done)
	call := lists.Filter(e.TakeCalls(), func(c inprocess.Call) bool { return c.Harness == "deep" })[0]
	wantEqual(t, "effort", call.Effort, harness.MaxEffort)
	wantEqual(t, "time limit", call.Timeout, 30*time.Minute)
}

func TestAWrongEffortOrTimeLimitIsRefused(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"config.toml", "effort = 'xhigh'", `config.toml:1: effort takes low, medium, high or max, not "xhigh"`},
		{"config.toml", "timeout = 30", "config.toml:1: timeout is not a time"},
		{"config.toml", "timeout = '0s'", "config.toml:1: timeout is not a time"},
		{"harnesses.toml", "[harness.codex]\neffort = 'default'", "harnesses.toml:2"},
		{"harnesses.toml", "[harness.codex]\neffort_files.low.'../x' = ''", "not a relative path"},
	} {
		e := newEnv(t)
		e.Home.Write(repo.Files{".config/conduct/" + c.file: c.text})
		if _, err := e.Plan(e.req, e.prepare); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}

func TestOnlyImagesGoWithAPromptAndThePlanNamesBlindSeats(t *testing.T) {
	e := newEnv(t)
	e.define(effortHarnesses)
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00"
	e.Home.Write(repo.Files{"a,b {dir}": png, "core.png": "\x7fELF\x00\x00\x00\x01", "notes.gif": "GIF89a is a format"})
	source := brief.Source{Project: e.Project.Dir, Text: "Why?"}
	for _, name := range []string{"a,b {dir}", "core.png", "notes.gif"} {
		source.Attach = append(source.Attach, e.Home.In(name).Dir)
	}
	var err error
	e.req.Brief, err = brief.Read(source)
	must(t, err)
	record := e.run(runfolder.Done)
	wantEqual(t, "images", e.TakeCalls()[0].Images, []harness.Image{{Path: ".conduct-brief/a_b__dir_.png", Data: []byte(png)}})
	if notes := strings.Join(record.Notes, "\n"); !strings.Contains(notes, "only their paths: voter-3.") {
		t.Errorf("the notes are:\n%s", notes)
	}
	e.named["voters"] = []string{"alpha", "beta"}
	plan, err := e.Plan(e.req, e.recovering(conductor.Recovery{Fallbacks: []string{"gamma"}}))
	must(t, err)
	wantText(t, plan.Notes, "The fallback gamma is not shown the attached images")
}
