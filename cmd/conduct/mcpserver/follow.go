package mcpserver

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

const (
	// longestWait is below the minute that clients commonly allow a tool.
	longestWait = 50 * time.Second
	// longestReport is below what clients take of one tool's result.
	longestReport = 40_000
	runsListed    = 20
)

type runArgs struct {
	Run string `json:"run" jsonschema:"the run's id, or 'last'"`
}

type progressArgs struct {
	runArgs
	WaitSeconds int `json:"wait_seconds,omitempty" jsonschema:"wait up to this long, at most 50, for the run to end"`
}

// standing is where a run is. Of a restricted run it holds the first three fields and no more.
type standing struct {
	Run        string           `json:"run"`
	Status     runfolder.Status `json:"status"`
	Restricted bool             `json:"restricted,omitempty"`

	Protocol   string          `json:"protocol,omitempty"`
	Title      string          `json:"title,omitempty"`
	Scripted   bool            `json:"scripted,omitempty"`
	Outcome    string          `json:"outcome,omitempty"`
	Favourable *bool           `json:"favourable,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Calls      int             `json:"calls_made,omitempty"`
	Bill       *runfolder.Bill `json:"bill,omitempty"`
	CostUSD    *float64        `json:"cost_usd,omitempty"`
	Working    []string        `json:"working,omitempty"`
	// Resume holds commands for the user: the server never resumes a run.
	Resume []string `json:"user_can_resume_with,omitempty"`
	Dir    string   `json:"dir,omitempty"`
	Report string   `json:"report,omitempty"`
}

// load reads a run of this project, by id. A folder or another project's run is not the caller's to read.
func (s *Server) load(name string) (*runfolder.Record, standing, error) {
	unknown := fault.Usage("this project has no run %q", name).Hint("the runs tool lists them")
	if strings.ContainsAny(name, `/\.`) {
		return nil, standing{}, unknown
	}
	dir, err := runfolder.Find(s.Project, name)
	if err != nil {
		return nil, standing{}, err
	}
	record, st, err := read(dir)
	if err == nil && record.Project != s.Project {
		return nil, standing{}, unknown
	}
	return record, st, err
}

func read(dir string) (*runfolder.Record, standing, error) {
	// Asked first: a run that ends between the two looks is then seen to have ended, not to have died.
	running := runfolder.IsRunning(dir)
	record, err := runfolder.Load(dir)
	if err != nil {
		return nil, standing{}, fault.Usage("the run's folder cannot be read").Hint(`the user can see why with "conduct show"`)
	}
	result := record.Result()
	// What the user kept from every vendor must not reach one by way of its report.
	private := record.Brief.Restricted || record.LocalOnly && !startedByAgent(record.ID)
	st := standing{Run: record.ID, Status: result.Status, Restricted: private}
	if running && !record.Finished() {
		st.Status = runfolder.Running
	}
	if st.Restricted {
		return record, st, nil
	}
	st.Protocol, st.Title, st.Scripted, st.Dir = record.Protocol, record.Brief.Title(), record.Scripted, dir
	st.Calls, st.Bill, st.CostUSD = record.CallsMade(), &record.Bill, record.Spend().CostUSD
	if st.Status == runfolder.Running {
		st.Working = working(record)
		return record, st, nil
	}
	st.Outcome, st.Reason, st.Resume = result.Outcome, result.Reason, result.Resume
	if st.Status == runfolder.Done {
		st.Favourable = &record.End.Favourable
	}
	return record, st, nil
}

func working(record *runfolder.Record) []string {
	var lines []string
	for _, call := range record.Calls {
		if a := call.Open; a != nil {
			line := fmt.Sprintf("%s (%s): %s, round %d, for %s; %s", a.Seat, a.Harness, a.Step, a.Round, plain.Duration(time.Since(a.Started)), plain.Brief(call.Activity, 100))
			lines = append(lines, strings.TrimSuffix(line, "; "))
		}
	}
	return lines
}

func (s *Server) progress(ctx context.Context, args progressArgs) (standing, error) {
	record, st, err := s.load(args.Run)
	if err != nil || st.Status != runfolder.Running {
		return st, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(args.WaitSeconds, int(longestWait.Seconds())))*time.Second)
	defer cancel()
	for ctx.Err() == nil && runfolder.IsRunning(record.Dir) {
		time.Sleep(100 * time.Millisecond)
	}
	_, st, err = read(record.Dir)
	return st, err
}

func (s *Server) result(_ context.Context, args runArgs) (standing, error) {
	record, st, err := s.load(args.Run)
	if err != nil || st.Restricted || st.Status != runfolder.Done {
		return st, err
	}
	path := record.Path(runfolder.VerdictFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return st, fault.Usage("run %s is done, but its report is gone", st.Run)
	}
	report, err := os.ReadFile(path)
	if len(report) > longestReport {
		report = fmt.Appendf(report[:longestReport], "\n\n[The report is cut here. All of it is in %s]", path)
	}
	st.Report = plain.Text(string(report))
	return st, err
}

type listing struct {
	Runs      []standing `json:"runs"`
	CallsLeft int        `json:"calls_left"`
	CostLeft  *float64   `json:"cost_usd_left,omitempty"`
}

func (s *Server) runs(ctx context.Context, _ struct{}) (listing, error) {
	entries, err := runfolder.Index(s.Project)
	if err != nil {
		return listing{}, err
	}
	list := listing{Runs: []standing{}}
	for _, entry := range slices.Backward(entries[max(0, len(entries)-runsListed):]) {
		if _, st, err := read(entry.Dir); err == nil {
			list.Runs = append(list.Runs, standing{Run: st.Run, Status: st.Status, Restricted: st.Restricted, Protocol: st.Protocol, Title: st.Title, Scripted: st.Scripted, Outcome: st.Outcome})
		}
	}
	return list, withAccount(ctx, func(a *account) error {
		left := a.left(s.Cap)
		if list.CallsLeft = left.Calls; s.Cap.Cost > 0 {
			list.CostLeft = &left.Cost
		}
		return nil
	})
}

func (s *Server) cancel(ctx context.Context, args runArgs) (standing, error) {
	record, st, err := s.load(args.Run)
	if err != nil || record.Finished() {
		return st, err
	}
	if !startedByAgent(record.ID) {
		return standing{}, fault.Refused("run %s is the user's own", record.ID).Hint("they can stop it with: conduct resume %s --cancel", record.ID)
	}
	err = hushed(s.conduct(ctx, "", new(runfolder.Result), "resume", record.Dir, "--cancel"), st.Restricted)
	if err != nil {
		return standing{}, err
	}
	_, st, err = read(record.Dir)
	return st, err
}
