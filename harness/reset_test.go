package harness

import (
	"testing"
	"time"
)

func TestStatedReset(t *testing.T) {
	now := time.Date(2026, 12, 30, 15, 28, 40, 0, time.FixedZone("", 3600))
	for message, want := range map[string]string{
		"purchase more credits or try again at 6:05 PM.":           "2026-12-30 17:05:00",
		"You’ve hit your usage limit. Try again at 3:28 PM.":       "2026-12-30 14:28:00",
		"Try again at Jan 2nd, 2027 12:10 AM.":                     "2027-01-01 23:10:00",
		"You've hit your 5-hour limit · resets 3:28am (UTC)":       "2026-12-31 03:28:00",
		"You've hit your weekly limit · resets Jan 3, 9pm (UTC)":   "2027-01-03 21:00:00",
		"resets Dec 31 at 11am (UTC)":                              "2026-12-31 11:00:00",
		"Your quota will reset after 2h59m28s.]":                   "2026-12-30 17:28:08",
		"Please retry in 38.51s.":                                  "2026-12-30 14:29:18",
		"Please try again in 1500ms. Visit the page.":              "2026-12-30 14:28:41",
		"It will reset in 2 days 3 hours. To continue":             "2027-01-01 17:28:40",
		"try again in 1 hour and 5 minutes":                        "2026-12-30 15:33:40",
		"You will regain access on 2027-01-01 at 00:00 UTC.":       "2027-01-01 00:00:00",
		"The limit resets at 2027-01-01T02:00:05+02:00":            "2027-01-01 00:00:05",
		"try again in 99999999999999999999 days":                   "2027-12-30 14:28:40",
		"Please try again later.":                                  "",
		"try again in 3 steps":                                     "",
		"resets 25pm":                                              "",
		"resets 3pm (Nowhere/Land)":                                "",
		"Attempt 1 failed with status 429. Retrying after 5000ms.": "",
	} {
		got := ""
		if at := statedReset(message, now); !at.IsZero() {
			got = at.Format(time.DateTime)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}
