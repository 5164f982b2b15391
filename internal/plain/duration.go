package plain

import (
	"fmt"
	"time"
)

// Duration writes a length of time as a person reads it: "0.4s", "41s", "3m05s", "2h10m".
func Duration(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	switch {
	case d < 9950*time.Millisecond:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
}
