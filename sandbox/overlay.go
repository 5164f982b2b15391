package sandbox

import (
	"context"
	"path/filepath"
	"strings"

	"conduct/internal/tree"
)

// Overlay shows folders of the host as one writable folder, and keeps every write away from them. Only bubblewrap
// mounts overlays.
type Overlay struct {
	// At is where the folder appears. A path inside [Policy.Dir] moves with Dir to the project's path.
	At string
	// Sources are stacked with the last one on top. They may be hidden from the process. A character device 0:0 in one
	// of them hides the entry of that name in those below.
	Sources []string
	// Writes receives what the process writes, and Work is an empty folder on the same file system. Without them the
	// writes stay in memory, and end with the process.
	Writes, Work string
}

// CanMount reports whether the overlays work at this level. It tries them, because the answer depends on bubblewrap's
// version, the kernel, the file systems, and the mounts inside each source.
func (l Level) CanMount(ctx context.Context, overlays ...Overlay) bool {
	if l != Bubblewrap {
		return false
	}
	exit, err := Run(ctx, Policy{Level: l, Overlays: overlays}, Process{Argv: []string{"/bin/sh", "-c", ":"}})
	return err == nil && exit.Code == 0
}

// seenAt returns where the process sees a path of the host. It follows no link inside Dir.
func (p Policy) seenAt(path string) string {
	if tree.IsBeneath(path, p.Dir) {
		return filepath.Join(RealPath(p.WorkDir()), strings.TrimPrefix(path, p.Dir))
	}
	return RealPath(path)
}

func (o *Overlay) args(at string) (args []string) {
	for _, source := range o.Sources {
		args = append(args, "--overlay-src", source)
	}
	if o.Writes == "" {
		return append(args, "--tmp-overlay", at)
	}
	return append(args, "--overlay", o.Writes, o.Work, at)
}
