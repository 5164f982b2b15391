package change

import (
	"bytes"
	"encoding/gob"

	"conduct/internal/git"
	"conduct/internal/lists"
)

// storedEdit and storedContent are the layout of change.gob, which is part of format 1 of the run folder. Gob matches
// fields by name and silently ignores the others, so the names and types of these fields must never change.
type (
	storedEdit struct {
		Path     string
		Old, New storedContent
	}
	storedContent struct {
		Mode     string
		Data     []byte
		TooLarge bool
	}
)

// EncodeEdits returns edits in the form that a run folder stores.
func EncodeEdits(edits []git.Edit) ([]byte, error) {
	stored := lists.Map(edits, func(e git.Edit) storedEdit {
		return storedEdit{Path: e.Path, Old: toStored(e.Old), New: toStored(e.New)}
	})
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(stored); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// DecodeEdits reads what [EncodeEdits] wrote.
func DecodeEdits(data []byte) ([]git.Edit, error) {
	var stored []storedEdit
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return nil, err
	}
	var edits []git.Edit
	for _, e := range stored {
		edits = append(edits, git.Edit{Path: e.Path, Old: fromStored(e.Old), New: fromStored(e.New)})
	}
	return edits, nil
}

func toStored(c git.Content) storedContent {
	return storedContent{Mode: string(c.Mode), Data: c.Data, TooLarge: c.TooLarge}
}

func fromStored(c storedContent) git.Content {
	return git.Content{Mode: git.Mode(c.Mode), Data: c.Data, TooLarge: c.TooLarge}
}
