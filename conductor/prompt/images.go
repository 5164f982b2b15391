package prompt

import (
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/lists"
)

// MaxImages limits the images that go with a prompt, because every call pays for them. The others are still in the copy.
const MaxImages = 10

// ImagesAmong returns the attachments that are images.
func ImagesAmong(attachments []brief.Attachment) []brief.Attachment {
	return lists.Filter(attachments, func(a brief.Attachment) bool { return a.Image })
}

// Images returns the images that go with each prompt of a run.
func Images(record *runfolder.Record) ([]harness.Image, error) {
	attachments, err := record.Attachments()
	images := lists.Map(ImagesAmong(attachments), func(a brief.Attachment) harness.Image {
		return harness.Image{Path: AttachmentPath(a), Data: a.Data}
	})
	return images[:min(len(images), MaxImages)], err
}
