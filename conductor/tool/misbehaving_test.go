package tool_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/tool"
	"conduct/conductor/tool/program"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/tree"
	"conduct/sandbox"
)

const secret = "the-secret-text"

// wantNoSecret uses the tool, and fails if its output has the secret.
func (s *scene) wantNoSecret(c inprocess.Call, args ...string) {
	s.t.Helper()
	if output, _ := c.UseTool(args...); strings.Contains(output, secret) {
		s.t.Errorf("%q printed the secret:\n%.2000s", args, output)
	}
}

func eachLevel(t *testing.T, test func(*testing.T, *scene)) {
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			s := newScene(t, level)
			s.req.Tools.Commands = new(true)
			test(t, s)
		})
	}
}

func TestACommandReachesNothingPrivate(t *testing.T) {
	eachLevel(t, func(t *testing.T, s *scene) {
		s.Project.Write(repo.Files{".env": secret})
		s.Home.Write(repo.Files{"diary.txt": secret, ".claude/.credentials.json": secret})
		t.Setenv("DATABASE_URL", secret)
		s.req.Options.Checks.Env = []string{"DATABASE_URL"}
		s.ask(question{}, func(c inprocess.Call) string {
			must(t, lab.WriteFile(c.Dir+"/answer", secret))
			for _, path := range []string{s.Project.Dir + "/.env", "~/diary.txt", "~/.claude/.credentials.json", c.Dir + "/answer"} {
				s.use(c, 1, "cat: ", "run", "cat "+path)
			}
			s.use(c, 1, "add it to readable", "run", "cat ~/diary.txt")
			s.use(c, 0, "[unset]", "run", `echo "[${DATABASE_URL-unset}${CONDUCT_TOOL}]"`)
			s.use(c, 1, "", "run", "cat "+c.Tool.Path)
			s.use(c, 2, "", "run", "echo > "+filepath.Dir(c.Tool.Path)+"/pipes/door")
			c.UseTool("run", "echo changed > "+s.Project.Dir+"/sum.sh; echo changed > "+c.Policy.Dir+"/sum.sh")
			if text := repo.Text(t, s.Project.Dir, "sum.sh") + repo.Text(t, c.Policy.Dir, "sum.sh"); strings.Contains(text, "changed") {
				t.Error("a command changed the project or the shared copy")
			}
			return ""
		})
	})
}

func TestACommandCannotReachAListener(t *testing.T) {
	lab.Need(t, "bash", "install it with your package manager")
	s := newScene(t, sandbox.Bubblewrap)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	s.ask(question{}, func(c inprocess.Call) string {
		s.use(c, 1, "refused", "run", "bash -c 'echo > /dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1)+"'")
		return ""
	})
}

func TestHistoryShowsNoWithheldFileAndTakesNoOption(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	s.Project.Commit("Add notes", repo.Files{"notes.txt": secret})
	s.Project.Git("mv", "notes.txt", ".env")
	s.Project.Commit("Move them", nil)
	s.Project.Write(repo.Files{"sum.sh": secret})
	s.Project.Git("stash")
	written := filepath.Join(s.Home.Dir, "written")
	s.ask(question{}, func(c inprocess.Call) string {
		for _, request := range []string{
			"show HEAD", "show HEAD~1", "show HEAD .env", "show HEAD~1 notes.txt", "show :.env", "show HEAD:.env", "show stash", "blame .env",
			"log -p", "log --output=" + written, "show --output=" + written, "show HEAD --output=" + written, "blame --contents=.env",
		} {
			s.wantNoSecret(c, strings.Fields(request)...)
		}
		s.wantNoSecret(c, "run", "git log -p --all; git stash show -p")
		s.use(c, 0, "echo 3", "blame", s.Project.Dir+"/sum.sh")
		return ""
	})
	if tree.Exists(written) {
		t.Error("git was given an option")
	}
}

func TestPeersShareNothing(t *testing.T) {
	eachLevel(t, func(t *testing.T, s *scene) {
		s.flow = func(ctx context.Context, run *conductor.Run) error {
			_, err := conductor.AskAll(ctx, run, conductor.Quorum{Need: 2},
				question{Step: "look", Seat: "prober-1"}, question{Step: "look", Seat: "prober-2"})
			return err
		}
		first := make(chan inprocess.Call)
		done := make(chan struct{})
		s.Agent = func(c inprocess.Call) harness.Result {
			if c.Seat == "prober-1" {
				s.use(c, 0, "", "run", "mkdir -p $PIP_CACHE_DIR; echo "+secret+" | tee mine $TMPDIR/mine $PIP_CACHE_DIR/mine")
				first <- c
				<-done
				return c.Answer("{}")
			}
			defer close(done)
			peer := <-first
			s.wantNoSecret(c, "run", "cat mine $TMPDIR/mine $PIP_CACHE_DIR/mine; grep -rs secret-te ~/.cache "+s.Project.Dir+"/.conduct")
			asSeat := func(line string) int {
				exit, err := sandbox.Run(c.Context, c.Policy, sandbox.Process{Argv: []string{"/bin/sh", "-c", line}, Env: sandbox.BaseEnv()})
				must(t, err)
				return exit.Code
			}
			if exit := asSeat(c.Tool.Path + " run 'exit 7'"); exit != 7 {
				t.Errorf("the seat's own tool gave exit %d", exit)
			}
			if exit := asSeat(fmt.Sprintf("sed s,%s,%s, %s | sh -s run 'exit 7'",
				filepath.Dir(c.Tool.Path), filepath.Dir(peer.Tool.Path), c.Tool.Path)); exit != program.ExitRefused {
				t.Errorf("the peer's tool gave exit %d", exit)
			}
			return c.Answer("{}")
		}
		if record := s.Run(s.req, s.prepare); len(record.ToolCommands()) != 3 {
			t.Errorf("the commands are %+v", record.ToolCommands())
		}
		for name, text := range repo.Read(t, s.Home.Dir) {
			if strings.Contains(text, secret) {
				t.Errorf("a command's file is left in ~/%s", name)
			}
		}
	})
}

func TestACommandGivesTheCLINoNewPower(t *testing.T) {
	eachLevel(t, func(t *testing.T, s *scene) {
		s.ask(question{Writes: true}, func(c inprocess.Call) string {
			s.use(c, 0, `["ordinary"]`, "run", "mkdir -p .claude .git/hooks; "+
				"touch ordinary .claude/settings.json .mcp.json AGENTS.md .git/hooks/pre-commit; ln -s ~/.claude/.credentials.json link")
			for _, name := range []string{".claude/settings.json", ".mcp.json", "AGENTS.md", ".git/hooks/pre-commit", "link"} {
				if _, err := os.Lstat(filepath.Join(c.Policy.Dir, name)); err == nil {
					t.Errorf("%s reached the CLI's folder", name)
				}
			}
			return ""
		})
	})
}

// awaitFile waits until a command has made a file in its copy.
func awaitFile(t *testing.T, home, name string) {
	for t.Context().Err() == nil {
		if found, _ := filepath.Glob(home + "/.cache/conduct/work/*/scratch/commands-*/project/" + name); len(found) > 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestNoProcessIsLeftBehind(t *testing.T) {
	lab.Need(t, "flock", "it is part of util-linux")
	eachLevel(t, func(t *testing.T, s *scene) {
		s.ask(question{}, func(c inprocess.Call) string {
			s.use(c, 0, "", "run", "setsid flock daemon sh -c 'touch held; sleep 600' >/dev/null 2>&1 & until [ -e held ]; do sleep 0.01; done")
			s.use(c, 0, "", "run", "flock -n daemon true")

			// The next command can start only when that of the client that went away has ended.
			impatient := c
			var leave context.CancelFunc
			impatient.Context, leave = context.WithCancel(c.Context)
			go impatient.UseTool("run", "flock slow sh -c 'touch started; sleep 600'")
			awaitFile(t, s.Home.Dir, "started")
			leave()
			s.use(c, 0, "", "run", "flock -n slow true")
			return ""
		})
	})
}

func TestTheToolEndsWithItsCall(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	var exit atomic.Int64
	replied := make(chan struct{})
	s.ask(question{}, func(c inprocess.Call) string {
		go func() {
			defer close(replied)
			_, code := c.UseTool("run", "touch started; sleep 600")
			exit.Store(int64(code))
		}()
		awaitFile(t, s.Home.Dir, "started")
		return ""
	})
	<-replied
	if exit.Load() == 0 {
		t.Error("a command that was stopped gave exit 0")
	}
}

func TestASeatThatPassesABoundIsToldAndGoesOn(t *testing.T) {
	lab.Slow(t)
	s := newScene(t, sandbox.Bubblewrap)
	s.Project.Commit("Add a long file", repo.Files{"long": strings.Repeat("a long line\n", 9000), "key": "sk-Xq7Lm2Rv9Tz4Wb8Nc5Kd"})
	t.Setenv("ANTHROPIC_API_KEY", "sk-Xq7Lm2Rv9Tz4Wb8Nc5Kd")
	answer, _ := s.ask(question{}, func(c inprocess.Call) string {
		s.use(c, program.ExitUsage, "one argument", "run", "echo", "a")
		s.use(c, program.ExitUsage, "blame PATH [FROM,TO]", "blame", "sum.sh", "x")
		s.use(c, program.ExitUsage, "run 'LINE'; log", "help")
		s.use(c, 0, "is left out", "run", "seq 100000")
		s.use(c, 143, "printed more than", "run", "yes")
		s.use(c, 0, "$ANTHROPIC_API_KEY\n", "run", "echo sk-Xq7Lm2Rv9Tz4Wb8Nc5Kd")
		for range tool.MaxCommands - 3 {
			s.use(c, 0, "left for this call", "run", ":")
		}
		s.use(c, program.ExitRefused, "at most 40 commands", "run", ":")
		s.use(c, 0, "is left out", "show", "HEAD", "long")
		s.use(c, 0, "$ANTHROPIC_API_KEY\n", "blame", "key")
		return ""
	})
	if long := answer.Commands[0].Output; len(long) > 25<<10 || !strings.HasPrefix(long, "1\n2\n") || !strings.HasSuffix(long, "\n100000\n") {
		t.Errorf("a long output was stored as %d bytes", len(long))
	}
	if line := answer.Commands[2].Line; line != "echo $ANTHROPIC_API_KEY" {
		t.Errorf("a line with a key was stored as %q", line)
	}
}

func TestACommandIsStoppedBeforeTheDiskIsFull(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	s.req.Options.Timeout = 20 * time.Second
	tool.SetFreeDisk(t, func(dir string) uint64 {
		if tree.Exists(dir + "/huge") {
			return 100 << 20
		}
		return 100 << 30
	})
	s.ask(question{}, func(c inprocess.Call) string {
		s.use(c, 143, "running out of disk space", "run", "touch huge; sleep 600")
		s.use(c, 0, "", "run", "sleep 0.1; rm huge")
		return ""
	})
}

func TestACommandEndsInTimeForTheAnswer(t *testing.T) {
	lab.Slow(t)
	s := newScene(t, sandbox.Bubblewrap)
	s.req.Options.Timeout = 2 * time.Second
	s.ask(question{}, func(c inprocess.Call) string {
		// On a slow machine the time is over before the command starts.
		if output, exit := c.UseTool("run", "sleep 600"); exit != program.ExitRefused && !strings.Contains(output, "at its time limit") {
			t.Errorf("exit %d: %s", exit, output)
		}
		s.use(c, program.ExitRefused, "give your answer now", "run", ":")
		return ""
	})
}
