package github

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"conduct/internal/fault"
	"conduct/internal/plain"
)

// reply is what "gh api --include" prints.
type reply struct {
	status int
	header textproto.MIMEHeader
	body   []byte
}

func parseReply(output []byte) (*reply, bool) {
	text := textproto.NewReader(bufio.NewReader(bytes.NewReader(output)))
	r := &reply{}
	var version string
	first, _ := text.ReadLine()
	if _, err := fmt.Sscanf(first, "HTTP/%s %d", &version, &r.status); err != nil {
		return nil, false
	}
	var err error
	if r.header, err = text.ReadMIMEHeader(); err != nil {
		return nil, false
	}
	r.body, err = io.ReadAll(text.R)
	return r, err == nil
}

func (r *reply) decode(result any) error {
	if err := json.Unmarshal(r.body, result); err != nil {
		return fault.Refused("GitHub's reply cannot be read: %w", err)
	}
	return nil
}

func (r *reply) message() string {
	var failure struct {
		Message string
		Errors  json.RawMessage
	}
	if json.Unmarshal(r.body, &failure) != nil || failure.Message == "" {
		return http.StatusText(r.status)
	}
	return plain.Truncate(failure.Message+" "+string(failure.Errors), 400)
}

// nextQuery returns the query of the next page, or "". The rest of the link is not used, so a reply cannot send gh elsewhere.
func (r *reply) nextQuery() string {
	found := regexp.MustCompile(`<([^>]*)>;\s*rel="next"`).FindStringSubmatch(r.header.Get("Link"))
	if found == nil {
		return ""
	}
	next, err := url.Parse(found[1])
	if err != nil {
		return ""
	}
	return next.RawQuery
}

// rateLimit reports whether the reply is a rate limit, and how long GitHub asks to wait.
func (r *reply) rateLimit(now time.Time) (wait time.Duration, limited bool) {
	if r.status != http.StatusForbidden && r.status != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(r.header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseInt(r.header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && r.header.Get("X-Ratelimit-Remaining") == "0" {
		return time.Duration(max(reset-now.Unix(), 1)) * time.Second, true
	}
	return time.Minute, r.status == http.StatusTooManyRequests || strings.Contains(r.message(), "rate limit")
}
