package harness

import "strings"

// SeesImages reports whether the CLI can show its model an attached image.
func (d *Definition) SeesImages() bool { return len(d.ImageArgs) > 0 || d.ReadsImages }

// imageArgs returns ImageArgs once for each of the call's images.
func (l *launch) imageArgs() (args []string) {
	for _, image := range l.call.Images {
		for _, word := range l.ImageArgs {
			args = append(args, strings.ReplaceAll(word, "{image}", image))
		}
	}
	return args
}
