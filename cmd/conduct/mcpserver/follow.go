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
	// maxWait is less than the minute that clients commonly allow a tool.
	maxWait = 50 * time.Second
	// maxReportBytes is less than the size that clients accept for one tool's result.
	maxReportBytes = 40_000
	maxRunsListed  = 20
)

type runArgs struct {
	Run string `json:"run" jsonschema:"the run's id, or 'last'"`
}

type progressArgs struct {
	runArgs
	WaitSeconds int `json:"wait_seconds,omitempty" jsonschema:"wait up to this long, at most 50, for the run to end"`
}

// runState is what the caller is told about a run. For a restricted run, only the first three fields are set.
type runState struct {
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

// load reads a run of this project, by id. The caller may not name a folder, or a run of another project.
func (s *Server) load(name string) (*runfolder.Record, runState, error) {
	unknown := fault.Usage("this project has no run %q", name).Hint("the runs tool lists them")
	if strings.ContainsAny(name, `/\.`) {
		return nil, runState{}, unknown
	}
	dir, err := runfolder.Find(s.Project, name)
	if err != nil {
		return nil, runState{}, err
	}
	record, state, err := readState(dir)
	if err == nil && record.Project != s.Project {
		return nil, runState{}, unknown
	}
	return record, state, err
}

func readState(dir string) (*runfolder.Record, runState, error) {
	// Check the lock before reading. In the other order, a run that ends in between would look interrupted.
	running := runfolder.IsRunning(dir)
	record, err := runfolder.Load(dir)
	if err != nil {
		return nil, runState{}, fault.Usage("the run's folder cannot be read").Hint(`the user can see why with "conduct show"`)
	}
	result := record.Result()
	// If the user kept a run from all vendors, its report must not reach one either.
	private := record.Brief.Restricted || record.LocalOnly && !startedByAgent(record.ID)
	state := runState{Run: record.ID, Status: result.Status, Restricted: private}
	if running && !record.Finished() {
		state.Status = runfolder.Running
	}
	if state.Restricted {
		return record, state, nil
	}
	state.Protocol = record.Protocol
	state.Title = record.Brief.Title()
	state.Scripted = record.Scripted
	state.Dir = dir
	state.Calls = record.CallsMade()
	state.Bill = &record.Bill
	state.CostUSD = record.Spend().CostUSD
	if state.Status == runfolder.Running {
		state.Working = describeOpenCalls(record)
		return record, state, nil
	}
	state.Outcome = result.Outcome
	state.Reason = result.Reason
	state.Resume = result.Resume
	if state.Status == runfolder.Done {
		state.Favourable = &record.End.Favourable
	}
	return record, state, nil
}

// describeOpenCalls returns a line for each call that is in progress.
func describeOpenCalls(record *runfolder.Record) []string {
	var lines []string
	for _, call := range record.Calls {
		if a := call.Open; a != nil {
			elapsed := plain.Duration(time.Since(a.Started))
			line := fmt.Sprintf("%s (%s): %s, round %d, for %s; %s", a.Seat, a.Harness, a.Step, a.Round, elapsed, plain.Truncate(call.Activity, 100))
			lines = append(lines, strings.TrimSuffix(line, "; "))
		}
	}
	return lines
}

func (s *Server) progress(ctx context.Context, args progressArgs) (runState, error) {
	record, state, err := s.load(args.Run)
	if err != nil || state.Status != runfolder.Running {
		return state, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(args.WaitSeconds, int(maxWait.Seconds())))*time.Second)
	defer cancel()
	for ctx.Err() == nil && runfolder.IsRunning(record.Dir) {
		time.Sleep(100 * time.Millisecond)
	}
	_, state, err = readState(record.Dir)
	return state, err
}

func (s *Server) result(_ context.Context, args runArgs) (runState, error) {
	record, state, err := s.load(args.Run)
	if err != nil || state.Restricted || state.Status != runfolder.Done {
		return state, err
	}
	path := record.Path(runfolder.VerdictFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return state, fault.Usage("run %s is done, but its report is gone", state.Run)
	}
	report, err := os.ReadFile(path)
	if err != nil {
		return state, fmt.Errorf("reading the report: %w", err)
	}
	if len(report) > maxReportBytes {
		report = fmt.Appendf(report[:maxReportBytes], "\n\n[The report is cut here. All of it is in %s]", path)
	}
	state.Report = plain.Text(string(report))
	return state, nil
}

type runList struct {
	Runs      []runState `json:"runs"`
	CallsLeft int        `json:"calls_left"`
	CostLeft  *float64   `json:"cost_usd_left,omitempty"`
}

func (s *Server) runs(ctx context.Context, _ struct{}) (runList, error) {
	entries, err := runfolder.Index(s.Project)
	if err != nil {
		return runList{}, err
	}
	list := runList{Runs: []runState{}}
	for _, entry := range slices.Backward(entries[max(0, len(entries)-maxRunsListed):]) {
		if _, state, err := readState(entry.Dir); err == nil {
			list.Runs = append(list.Runs, runState{
				Run: state.Run, Status: state.Status, Restricted: state.Restricted,
				Protocol: state.Protocol, Title: state.Title, Scripted: state.Scripted, Outcome: state.Outcome,
			})
		}
	}
	err = withAccount(ctx, func(a *account) error {
		left := a.left(s.Cap)
		list.CallsLeft = left.Calls
		if s.Cap.Cost > 0 {
			list.CostLeft = &left.Cost
		}
		return nil
	})
	return list, err
}

func (s *Server) cancel(ctx context.Context, args runArgs) (runState, error) {
	record, state, err := s.load(args.Run)
	if err != nil || record.Finished() {
		return state, err
	}
	if !startedByAgent(record.ID) {
		return runState{}, fault.Refused("run %s is the user's own", record.ID).
			Hint("they can stop it with: conduct resume %s --cancel", record.ID)
	}
	cmd := command{args: []string{"resume", record.Dir, "--cancel"}}
	if err := s.runJSON(ctx, cmd, new(runfolder.Result)); err != nil {
		return runState{}, redactForCaller(err, state.Restricted)
	}
	_, state, err = readState(record.Dir)
	return state, err
}
