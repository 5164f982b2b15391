package snapshot_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduct/conductor/brief"
	"conduct/fixtures/repo"
	"conduct/internal/tree"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// goSource makes a repository with that many copies of Go's own src. With -short it takes only src/internal.
func goSource(b *testing.B, times int) repo.Project {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	src := filepath.Join(strings.TrimSpace(string(root)), "src")
	if testing.Short() {
		src = filepath.Join(src, "internal")
	}
	p := repo.New(b, nil)
	for i := range times {
		if err := os.CopyFS(filepath.Join(p.Dir, fmt.Sprint("src", i)), os.DirFS(src)); err != nil {
			b.Fatal(err)
		}
	}
	p.Git("config", "gc.auto", "0")
	p.Commit("Go's source", nil)
	p.Git("repack", "-adq")
	return p
}

func listAndCopy(project, to string) error {
	listing, err := snapshot.List(context.Background(), snapshot.CopyOptions{Project: project, Restricted: brief.RestrictedFile})
	if err != nil {
		return err
	}
	_, err = listing.CopyTo(context.Background(), to)
	return err
}

// timeCopy times one way of filling a new folder, on a disk that has nothing left to write. The folder stays
// until the benchmark ends, since ext4 is slow to reuse the inodes of files that were just deleted.
func timeCopy(b *testing.B, fill func(to string) error) time.Duration {
	to := filepath.Join(b.TempDir(), "copy")
	b.Cleanup(func() { _ = tree.Remove(to) })
	syscall.Sync()
	started := time.Now()
	if err := fill(to); err != nil {
		b.Fatal(err)
	}
	return time.Since(started)
}

// BenchmarkCopy reports conduct's time, including listing and screening, relative to cp and to git worktree. cp does
// not have to copy .git.
func BenchmarkCopy(b *testing.B) {
	p := goSource(b, 1)
	var conduct, cp, worktree time.Duration
	for b.Loop() {
		conduct += timeCopy(b, func(to string) error { return listAndCopy(p.Dir, to) })
		cp += timeCopy(b, func(to string) error { return exec.Command("cp", "-a", p.In("src0").Dir, to).Run() })
		worktree += timeCopy(b, func(to string) error {
			p.Git("worktree", "add", "-q", "--detach", to)
			return nil
		})
	}
	b.ReportMetric(float64(conduct)/float64(b.N), "ns/op")
	b.ReportMetric(float64(conduct)/float64(cp), "x-cp")
	b.ReportMetric(float64(conduct)/float64(worktree), "x-worktree")
}

// BenchmarkCopyTenfold gives the time for ten times the tree as a multiple of the time for one, and the peak
// resident memory of this process.
func BenchmarkCopyTenfold(b *testing.B) {
	one, ten := goSource(b, 1), goSource(b, 10)
	var small, large time.Duration
	for b.Loop() {
		small += timeCopy(b, func(to string) error { return listAndCopy(one.Dir, to) })
		large += timeCopy(b, func(to string) error { return listAndCopy(ten.Dir, to) })
	}
	var self syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &self); err != nil {
		b.Fatal(err)
	}
	mebibytes := float64(self.Maxrss) / (1 << 10)
	if runtime.GOOS == "darwin" {
		mebibytes /= 1 << 10
	}
	b.ReportMetric(float64(large)/float64(b.N), "ns/op")
	b.ReportMetric(float64(large)/float64(small), "x-one")
	b.ReportMetric(mebibytes, "peak-MiB")
}

// BenchmarkCommands times the first command of a throwaway copy, which includes making it, and each later one. The run's
// first throwaway copy also prepares what the others share, so it is reported apart.
func BenchmarkCommands(b *testing.B) {
	size := 10_000
	if testing.Short() {
		size = 100
	}
	files, dependencies := repo.Files{".gitignore": "node_modules/"}, repo.Files{}
	for i := range size {
		files[fmt.Sprintf("lib/part%d/file%d.js", i/20, i)] = strings.Repeat(fmt.Sprintf("%63d\n", i), 64)
	}
	for i := range 3 * size {
		dependencies[fmt.Sprintf("node_modules/dep%d/file%d.js", i/20, i)] = strings.Repeat(fmt.Sprintf("%63d\n", i), 16)
	}
	p := repo.Plain(b, files)
	p.Write(dependencies)
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock} {
		b.Run(string(level), func(b *testing.B) {
			if err := level.Check(b.Context()); err != nil {
				b.Skip(err)
			}
			listing, err := snapshot.List(b.Context(), snapshot.CopyOptions{Project: p.Dir})
			must(b, err)
			shared, err := listing.CopyTo(b.Context(), filepath.Join(b.TempDir(), "copy"))
			must(b, err)
			b.Cleanup(func() { _ = shared.Remove() })
			ofTheRun, _ := timeCommands(b, shared, level)
			var first, later time.Duration
			for b.Loop() {
				one, next := timeCommands(b, shared, level)
				first += one
				later += next
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(first.Seconds()/float64(b.N), "first-seconds")
			b.ReportMetric(later.Seconds()/float64(b.N), "later-seconds")
			b.ReportMetric(ofTheRun.Seconds(), "first-of-run-seconds")
		})
	}
}

func timeCommands(b *testing.B, shared *snapshot.Copy, level sandbox.Level) (first, later time.Duration) {
	const laterCommands = 5
	syscall.Sync()
	started := time.Now()
	work, err := shared.NewThrowaway(b.Context(), filepath.Join(b.TempDir(), "work"),
		snapshot.ThrowawayOptions{Level: level, ForCommands: true, Lasting: true})
	must(b, err)
	b.Cleanup(func() { _ = work.Remove() })
	defer work.Release()
	command := snapshot.Command{Line: "test -f node_modules/dep0/file0.js && echo >>node_modules/dep0/file0.js"}
	for i := range 1 + laterCommands {
		result, err := work.Command(b.Context(), sandbox.Policy{Level: level, Project: shared.Project}, command)
		if err != nil || result.Exit != 0 {
			b.Fatalf("%+v, %v", result, err)
		}
		if i == 0 {
			first = time.Since(started)
		}
	}
	return first, (time.Since(started) - first) / laterCommands
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
