package harness

import (
	"strings"

	"conduct/harness/dialect"
)

// Image is an attached image.
type Image = dialect.Image

// SeesImages reports whether the CLI can show its model an attached image.
func (d *Definition) SeesImages() bool { return len(d.ImageArgs) > 0 || d.ReadsImages }

// imagesForDialect returns the images that the dialect may put into the prompt.
func (l *launch) imagesForDialect() []Image {
	if !l.ReadsImages {
		return nil
	}
	return l.call.Images
}

// imageArgs returns ImageArgs once for each of the call's images.
func (l *launch) imageArgs() (args []string) {
	for _, image := range l.call.Images {
		for _, word := range l.ImageArgs {
			args = append(args, strings.ReplaceAll(word, "{image}", image.Path))
		}
	}
	return args
}
