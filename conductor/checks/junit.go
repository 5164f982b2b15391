package checks

import (
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// readJUnitFiles reads the JUnit reports written after since: the one asked of pytest, or else any in the project.
func readJUnitFiles(project fs.FS, since time.Time) (tests []Test, seen bool) {
	visit := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv", "vendor"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && isReportName(name):
			if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
				more, ok := readJUnitFile(project, name)
				tests = append(tests, more...)
				seen = seen || ok
			}
		}
		return nil
	}
	for _, dir := range []string{reportsDir, "."} {
		_ = fs.WalkDir(project, dir, visit) // visit skips what it cannot read, so there is no error.
		if seen {
			break
		}
	}
	return tests, seen
}

func isReportName(name string) bool {
	name = strings.ToLower(name)
	return path.Ext(name) == ".xml" && (strings.HasPrefix(path.Base(name), "test") ||
		slices.ContainsFunc([]string{"unit", "report", "result"}, func(word string) bool { return strings.Contains(name, word) }))
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// readJUnitFile reports false for another kind of XML, and for a truncated report.
func readJUnitFile(project fs.FS, name string) (tests []Test, isReport bool) {
	file, err := project.Open(name)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	decoder := xml.NewDecoder(io.LimitReader(file, maxReportSize))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tests, isReport
		}
		if err != nil {
			return nil, false
		}
		element, _ := token.(xml.StartElement)
		switch element.Name.Local {
		case "testsuite", "testsuites":
			isReport = true
		case "testcase":
			var c junitCase
			if decoder.DecodeElement(&c, &element) != nil {
				return nil, false
			}
			tests = append(tests, Test{Name: strings.TrimPrefix(c.Class+"."+c.Name, "."), Status: c.status()})
		}
	}
}

func (c junitCase) status() Status {
	switch {
	case c.Error != nil && (c.Error.Message == "collection failure" || strings.HasPrefix(c.Error.Message, "failed on setup")):
		return Broken
	case c.Failure != nil && c.Failure.isUndefinedName():
		return Broken
	case c.Failure != nil || c.Error != nil:
		return Failed
	case c.Skipped != nil:
		return Skipped
	}
	return Passed
}

// isUndefinedName recognises Python's form of a compile error: the test's own line names something that does
// not exist. pytest ends a failure with "file:line: Exception".
func (p junitProblem) isUndefinedName() bool {
	text := strings.TrimSpace(p.Text)
	place := strings.Split(text[strings.LastIndexByte(text, '\n')+1:], ":")
	return len(place) == 3 && IsTest(place[0]) &&
		slices.Contains([]string{" NameError", " ImportError", " ModuleNotFoundError"}, place[2])
}
