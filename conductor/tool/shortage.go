package tool

import (
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A fixed limit on memory or disk space would be too low for some projects and too high for some machines. So a command may
// use what is free, but is stopped before the other calls and the journal have nothing left.
const (
	reservedBytes = 512 << 20
	resourcePoll  = 50 * time.Millisecond
)

// resource is something that a command could use up.
type resource struct {
	name string
	// free returns the bytes that are left, or 0 if that is not known. dir is the command's folder.
	free func(dir string) uint64
}

// resources is a variable so that a test can replace it.
var resources = []resource{{"disk space", freeDisk}, {"memory", freeMemory}}

// shortageError names the resource for which a command was stopped.
type shortageError string

func (e shortageError) Error() string { return "the machine was running out of " + string(e) }

// untilShortage returns a context that ends with a [shortageError] when a resource runs low. If little of it is free
// already, less is reserved, so that a command can still run, and can remove what an earlier one wrote.
func untilShortage(ctx context.Context, dir string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	for _, r := range resources {
		reserved := min(reservedBytes, r.free(dir)/8)
		go func() {
			for r.free(dir) >= reserved {
				select {
				case <-time.After(resourcePoll):
				case <-ctx.Done():
					return
				}
			}
			cancel(shortageError(r.name))
		}()
	}
	return ctx, func() { cancel(nil) }
}

func freeDisk(dir string) uint64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(dir, &disk) // After an error the result is 0.
	return disk.Bavail * uint64(disk.Bsize)
}

// freeMemory includes swap space. It is known only on Linux.
func freeMemory(string) (bytes uint64) {
	table, _ := os.ReadFile("/proc/meminfo")
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 && (fields[0] == "MemAvailable:" || fields[0] == "SwapFree:") {
			kibibytes, _ := strconv.ParseUint(fields[1], 10, 64)
			bytes += kibibytes << 10
		}
	}
	return bytes
}
