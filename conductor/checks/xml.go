package checks

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// readXMLReports reads the JUnit and TRX reports written after since: those that were asked for, or else any in the project.
// format is "" if there is none.
func readXMLReports(root *os.Root, since time.Time) (tests []Test, format string) {
	visit := func(name string, entry fs.DirEntry) {
		if !isReportName(name) {
			return
		}
		if info, err := entry.Info(); err != nil || !info.ModTime().After(since) {
			return
		}
		more, found := readXMLReport(root.FS(), name)
		tests = append(tests, more...)
		format = cmp.Or(format, found)
		if found != "" && strings.Contains(name, "build/test-results/") {
			// While its report is there, Gradle does not run a test again. If it stays, a repeat is read as no tests.
			_ = root.Remove(name)
		}
	}
	walkProject(root.FS(), reportsDir, visit)
	if format == "" {
		walkProject(root.FS(), ".", visit)
	}
	return tests, format
}

func isReportName(name string) bool {
	name = strings.ToLower(name)
	return path.Ext(name) == ".trx" || path.Ext(name) == ".xml" && (strings.HasPrefix(path.Base(name), "test") ||
		slices.ContainsFunc([]string{"unit", "report", "result"}, func(word string) bool { return strings.Contains(name, word) }))
}

// readXMLReport returns no format for another kind of XML, and for a truncated report.
func readXMLReport(project fs.FS, name string) (tests []Test, format string) {
	file, err := project.Open(name)
	if err != nil {
		return nil, ""
	}
	defer file.Close()
	decoder := xml.NewDecoder(io.LimitReader(file, maxReportSize))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tests, format
		}
		if err != nil {
			return nil, ""
		}
		var result interface{ test() Test }
		element, _ := token.(xml.StartElement)
		switch element.Name.Local {
		case "testsuite", "testsuites":
			format = "JUnit XML"
		case "TestRun":
			format = "TRX"
		case "testcase":
			result = &junitCase{}
		case "UnitTestResult":
			result = &trxResult{}
		}
		if result == nil {
			continue
		}
		if decoder.DecodeElement(result, &element) != nil {
			return nil, ""
		}
		tests = append(tests, result.test())
	}
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c junitCase) test() Test {
	test := Test{Name: strings.TrimPrefix(c.Class+"."+c.Name, "."), Status: c.status(), File: c.File}
	if problem := cmp.Or(c.Failure, c.Error); problem != nil {
		test.Message = problem.explanation()
	}
	return test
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

// explanation leaves out the source code that pytest quotes, since any edit may change that. pytest marks the rest with "E".
func (p junitProblem) explanation() string {
	var marked strings.Builder
	for line := range strings.Lines(p.Text) {
		if text, ok := strings.CutPrefix(line, "E   "); ok {
			marked.WriteString(text)
		}
	}
	return cmp.Or(marked.String(), strings.TrimSpace(p.Text), p.Message)
}

// isUndefinedName recognises Python's form of a compile error: the test's own line names something that does
// not exist. pytest ends a failure with "file:line: Exception".
func (p junitProblem) isUndefinedName() bool {
	text := strings.TrimSpace(p.Text)
	place := strings.Split(text[strings.LastIndexByte(text, '\n')+1:], ":")
	return len(place) == 3 && IsTest(place[0]) && isUndefinedNameError(strings.TrimSpace(place[2]))
}

func isUndefinedNameError(exception string) bool {
	return slices.Contains([]string{"NameError", "ImportError", "ModuleNotFoundError"}, exception)
}

// trxResult is one test in the report of `dotnet test`.
type trxResult struct {
	Name    string `xml:"testName,attr"`
	Outcome string `xml:"outcome,attr"`
	Message string `xml:"Output>ErrorInfo>Message"`
}

func (r trxResult) test() Test {
	status := Failed
	switch r.Outcome {
	case "Passed":
		status = Passed
	case "NotExecuted", "Inconclusive":
		status = Skipped
	}
	return Test{Name: r.Name, Status: status, Message: r.Message}
}
