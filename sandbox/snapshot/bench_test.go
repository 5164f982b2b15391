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
