package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"conduct/internal/fault"
)

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// Read returns the decoded text of a file of at most limit bytes.
func Read(path string, limit int64) (string, error) {
	data, err := ReadBytes(path, limit)
	if err != nil {
		return "", err
	}
	return Decode(path, data)
}

// ReadBytes returns a file of at most limit bytes as it is. A pipe, such as a shell's <(command), is a
// file too. The error for a missing file wraps [fs.ErrNotExist].
func ReadBytes(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case info.IsDir():
		return nil, fault.Usage("%s is a folder, not a file", path).Hint("name a file inside it")
	case info.Size() > limit:
		return nil, TooLarge(path, limit)
	}
	return ReadAll(path, file, limit)
}

// ReadAll returns what is left in r, and stops as soon as that is more than limit bytes.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, max(limit, limit+1)))
	switch {
	case err != nil:
		return nil, unreadable(name, err)
	case int64(len(data)) > limit:
		return nil, TooLarge(name, limit)
	}
	return data, nil
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.Usage("cannot read %s: %w", name, err).Hint("check the path and its permissions")
}

// TooLarge is the error for input of more than limit bytes.
func TooLarge(name string, limit int64) *fault.Error {
	return fault.Usage("%s is %w of %s", name, ErrTooLarge, size(limit))
}

func size(n int64) string {
	for _, unit := range []string{"bytes", "KiB", "MiB"} {
		if n == 0 || n%1024 != 0 {
			return fmt.Sprintf("%d %s", n, unit)
		}
		n /= 1024
	}
	return fmt.Sprintf("%d GiB", n)
}
