package brief

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
)

// imageExtensions holds the kinds of image that vendors accept, each with its usual extension first.
var imageExtensions = map[string][]string{
	"image/png":  {".png"},
	"image/jpeg": {".jpg", ".jpeg"},
	"image/gif":  {".gif"},
	"image/webp": {".webp"},
}

// asImage marks a binary attachment whose content is an image. It adds the right extension if the name lacks it, because
// some CLIs go by the name.
func asImage(a Attachment) Attachment {
	extensions := imageExtensions[http.DetectContentType(a.Data)]
	a.Image = a.Binary && extensions != nil
	if a.Image && !slices.Contains(extensions, strings.ToLower(filepath.Ext(a.Name))) {
		a.Name += extensions[0]
	}
	return a
}
