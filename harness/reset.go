package harness

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The forms in which CLIs and vendors say when a limit ends.
const (
	resetWords   = `(?:try again|retry|resets?|regain access)\s+`
	durationPart = `(\d+(?:\.\d+)?)\s*(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)`
	// resetIn matches "reset after 2h59m28s" and "try again in 4 days 3 hours".
	resetIn = resetWords + `(?:in|after)\s+((?:` + durationPart + `(?:,?\s*(?:and )?))*` + durationPart + `)\b`
	// resetAtClock matches "resets 3pm (Europe/Paris)" and "try again at Jan 2nd, 2027 3:28 AM".
	resetAtClock = resetWords + `(?:(?:at|on)\s+)?(?:([a-z]{3})[a-z]* (\d{1,2})(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?` +
		`(\d{1,2})(?::(\d\d))?\s?([ap]m)\b(?: \(([\w/+-]+)\))?`
	// resetAtDate matches "regain access on 2027-01-01 at 00:00 UTC" and RFC 3339.
	resetAtDate = resetWords + `(?:at|on)\s+(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d)(:\d\d)?(?:\.\d+)?\s?(Z|UTC|[+-]\d\d:\d\d)`
)

// statedReset returns the time at which a message says that a limit ends, or the zero time. A time of day with no
// zone is in the zone of now.
func statedReset(message string, now time.Time) time.Time {
	message = message[:min(len(message), maxMessageBytes)]
	if m := compilePattern(resetIn).FindStringSubmatch(message); m != nil {
		return now.Add(parseDuration(m[1])).Truncate(time.Second).UTC()
	}
	if m := compilePattern(resetAtDate).FindStringSubmatch(message); m != nil {
		zone := strings.Replace(strings.ToUpper(m[4]), "UTC", "Z", 1)
		at, _ := time.Parse(time.RFC3339, m[1]+"T"+m[2]+cmp.Or(m[3], ":00")+zone) // An impossible date gives the zero time.
		return at.UTC()
	}
	if m := compilePattern(resetAtClock).FindStringSubmatch(message); m != nil {
		return parseClock(m[1:], now).UTC()
	}
	return time.Time{}
}

// parseDuration adds up the parts of a length of time. The result is at most a year.
func parseDuration(text string) time.Duration {
	const day = 24 * 60 * 60
	seconds := 0.0
	for _, part := range compilePattern(durationPart).FindAllStringSubmatch(strings.ToLower(text), -1) {
		n, _ := strconv.ParseFloat(part[1], 64) // The pattern matches only numbers.
		if unit := part[2]; unit == "ms" || strings.HasPrefix(unit, "milli") {
			seconds += n / 1000
		} else {
			seconds += n * map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': day}[unit[0]]
		}
	}
	return time.Duration(min(seconds, 365*day) * float64(time.Second))
}

// parseClock returns the next time that fits the groups of [resetAtClock], or the zero time.
func parseClock(groups []string, now time.Time) time.Time {
	month, day, year, hour, minute, half, zone := groups[0], groups[1], groups[2], groups[3], groups[4], groups[5], groups[6]
	if zone != "" {
		location, err := time.LoadLocation(zone)
		if err != nil {
			return time.Time{}
		}
		now = now.In(location)
	}
	date := now.Format("Jan 2")
	if month != "" {
		date = month + " " + day
	}
	text := fmt.Sprintf("%s %s %s:%s%s", cmp.Or(year, now.Format("2006")), date, hour, cmp.Or(minute, "00"), strings.ToUpper(half))
	at, err := time.ParseInLocation("2006 Jan 2 3:04PM", text, now.Location())
	switch {
	case err != nil:
		return time.Time{}
	case year != "" || now.Sub(at) < time.Hour: // The CLIs cut off the seconds, so a time that has just passed is today's.
		return at
	case month != "":
		return at.AddDate(1, 0, 0)
	}
	return at.AddDate(0, 0, 1)
}
