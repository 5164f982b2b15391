package harness

import (
	"testing"
	"time"
)

func TestStatedReset(t *testing.T) {
	now := time.Date(2026, 12, 30, 15, 28, 40, 0, time.FixedZone("CET", 3600))
	for message, want := range map[string]string{
		"purchase more credits or try again at 6:05 PM.":             "2026-12-30 17:05:00",
		"You’ve hit your usage limit. Try again at 3:28 PM.":         "2026-12-30 14:28:00",
		"Try again at Jan 2nd, 2027 12:10 AM.":                       "2027-01-01 23:10:00",
		"You've hit your 5-hour limit · resets 3:28am (UTC)":         "2026-12-31 03:28:00",
		"You've hit your weekly limit · resets Jan 3, 9pm (UTC)":     "2027-01-03 21:00:00",
		"resets Dec 31 at 11am (UTC)":                                "2026-12-31 11:00:00",
		"Your quota will reset after 2h59m28s.]":                     "2026-12-30 17:28:08",
		"Please retry in 38.51s.":                                    "2026-12-30 14:29:18",
		"Please try again in 1500ms. Visit the page.":                "2026-12-30 14:28:41",
		"It will reset in 2 days 3 hours. To continue":               "2027-01-01 17:28:40",
		"try again in 1 hour and 5 minutes":                          "2026-12-30 15:33:40",
		"You will regain access on 2027-01-01 at 00:00 UTC.":         "2027-01-01 00:00:00",
		"The limit resets at 2027-01-01T02:00:05+02:00":              "2027-01-01 00:00:05",
		"try again in 99999999999999999999 days":                     "2027-12-30 14:28:40",
		"The quota will reset at 01-03 13:17:00 UTC.]":               "2027-01-03 13:17:00",
		"The quota will reset at 12-30 12:00:00 UTC.":                "2026-12-30 12:00:00",
		"You've hit your weekly limit · resets Mon 12:00am":          "2027-01-03 23:00:00",
		"resets Wednesday 9am (Asia/Seoul)":                          "2027-01-06 00:00:00",
		"resets Feb 1":                                               "2027-01-31 23:00:00",
		"spend limit reached (daily; resets 2027-01-01 00:00 UTC)":   "2027-01-01 00:00:00",
		"limit resets at: 2026-12-31T10:13:01+0000":                  "2026-12-31 10:13:01",
		"Access resets at 10:57\u202fPM GMT-3.":                      "2026-12-31 01:57:00",
		"Access resets at 10:57 PM GMT+5:30.":                        "2026-12-30 17:27:00",
		"Access resets at 10:57 PM CET.":                             "2026-12-30 21:57:00",
		"Free quota used. Resets at 10:00 UTC.":                      "2026-12-31 10:00:00",
		"try again at 18:05":                                         "2026-12-30 17:05:00",
		"wait for your limit to reset on January 4, 2027 at 2:00 AM": "2027-01-04 01:00:00",
		"Please wait 587 hours 33 minutes before trying again.":      "2027-01-24 02:01:40",
		"try again in 5 days 22 hours 11\nminutes.":                  "2027-01-05 12:39:40",
		"try again in about 2 weeks":                                 "2027-01-13 14:28:40",
		"Claude AI usage limit reached|1798761600":                   "2027-01-01 00:00:00",
		`{"type":"usage_limit_reached","resets_at":1798761600}`:      "2027-01-01 00:00:00",
		`{"X-RateLimit-Reset":"1798761600000"}`:                      "2027-01-01 00:00:00",
		`{"resets_at":null,"resets_in_seconds":90}`:                  "2026-12-30 14:30:10",
		`{\"retryDelay\": \"38s\"}`:                                  "2026-12-30 14:29:18",
		"HTTP 429, Retry-After: 120":                                 "2026-12-30 14:30:40",
		"Your limit will reset at 2027-01-02 02:06:16":               "",
		"Access resets at 10:57 PM PST.":                             "",
		"exceeded retry limit, last status: 429":                     "",
		"retry 3 of 5; the limit resets every 5 hours":               "",
		"resets at 27:00 UTC":                                        "",
		"Please try again later.":                                    "",
		"try again in 3 steps":                                       "",
		"resets 25pm":                                                "",
		"resets 3pm (Nowhere/Land)":                                  "",
		"Attempt 1 failed with status 429. Retrying after 5000ms.":   "",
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
