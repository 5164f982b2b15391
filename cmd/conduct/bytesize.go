package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is the value of a size flag, such as 64MiB, 2GB or 1000.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64/2 {
		return fmt.Errorf("%q is not a size such as 64MiB", text)
	}
	*b = byteSize(n)
	return nil
}

// or returns the size, or fallback if the flag was not given.
func (b byteSize) or(fallback int64) int64 { return cmp.Or(int64(b), fallback) }
