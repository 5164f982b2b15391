package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"conduct/fixtures/lab"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	l := lab.New(t)
	example := regexp.MustCompile(`(?m)^  (?:eval "\$\()?conduct ([^>|)\n]*)`)
	word := regexp.MustCompile(`"[^"]*"|\S+`)
	grammar := func() *kong.Kong {
		parser, err := newParser()
		if err != nil {
			t.Fatal(err)
		}
		return parser
	}
	for _, command := range append(grammar().Model.Children, &kong.Node{}) {
		if command.Hidden {
			continue
		}
		help, err := l.Command(l.Home, "conduct", strings.Fields(command.Name+" --help")...).Output()
		_, examples, _ := strings.Cut(string(help), "\nExamples:\n")
		lines := example.FindAllStringSubmatch(examples, -1)
		if err != nil || !strings.Contains(examples, "conduct "+command.Name) {
			t.Errorf("%q has no examples: %v", command.Name, err)
		}
		for _, line := range lines {
			if _, err := grammar().Parse(word.FindAllString(line[1], -1)); err != nil {
				t.Errorf("conduct %s: %v", line[1], err)
			}
		}
	}
}

func TestVersionLoadsNoSlowLibrary(t *testing.T) {
	l := lab.New(t)
	l.Setenv("GODEBUG", "inittrace=1")
	out, err := l.Command(l.Home, "conduct", "--version").CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?m)^conduct (dev|\d+\.\d+\.\d+\S*)$`).Match(out) {
		t.Fatalf("%v: %s", err, out)
	}
	// Every confined call starts conduct again. This counts allocations, because times vary on a busy machine.
	slow := regexp.MustCompile(`(?m)^init .* \d{5,} allocs$`).FindAll(out, -1)
	if len(slow) > 0 || !strings.Contains(string(out), " allocs\n") {
		t.Errorf("too much is done before main: %s", slow)
	}
}
