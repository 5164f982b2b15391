package conductor

import (
	"strings"

	"conduct/conductor/brief"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/lists"
)

// maxImages limits the images that go with a prompt, because every call pays for them. The others are still in the copy.
const maxImages = 10

func imagesAmong(attachments []brief.Attachment) []brief.Attachment {
	return lists.Filter(attachments, func(a brief.Attachment) bool { return a.Image })
}

// loadImages returns the images that go with each prompt of a run.
func loadImages(record *runfolder.Record) ([]harness.Image, error) {
	attachments, err := record.Attachments()
	images := lists.Map(imagesAmong(attachments), func(a brief.Attachment) harness.Image {
		return harness.Image{Path: prompt.AttachmentPath(a), Data: a.Data}
	})
	return images[:min(len(images), maxImages)], err
}

// noteImages says which seats may not see the attached images.
func (p *Plan) noteImages() {
	images := imagesAmong(p.Brief.Attachments)
	if len(images) == 0 {
		return
	}
	var blind []runfolder.Seat
	for _, seat := range p.Seats {
		switch def, err := p.catalog.Get(seat.Harness); {
		case err != nil || !def.SeesImages():
			blind = append(blind, seat)
		case def.AnyModel:
			p.Note("Whether the seats of %s see an attached image depends on their model.", def.Name)
		}
	}
	if len(blind) > 0 {
		p.Note("These seats are not shown the attached images, only their paths: %s.", strings.Join(runfolder.SeatNames(blind), ", "))
	}
	if len(images) > maxImages {
		p.Note("Only the first %d of the %d images go with each prompt. The others are files in the copy.", maxImages, len(images))
	}
}
