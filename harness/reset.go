package harness

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A message says when a limit ends with a reset word, some linking words, and then a length of time or a moment.
const (
	resetWord   = `(?:try again|retry|resets?|refresh(?:es)?|regain access|come back|wait|until|reached\|)`
	linkingWord = `(?:[\s_:="\\~-]|after|about|another|at|delay|for|in|on|seconds|timestamp)`

	durationPart = `(\d+(?:\.\d+)?) ?(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|weeks?)`
	monthNames   = `jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`
)

// statedReset returns the time at which a message says that a limit ends, or the zero time.
func statedReset(message string, now time.Time) time.Time {
	message = strings.Join(strings.Fields(message[:min(len(message), maxMessageBytes)]), " ")
	for _, at := range compilePattern(resetWord+linkingWord+"*").FindAllStringIndex(message, -1) {
		if reset := parseReset(message[at[0]:at[1]], timeText(message[at[1]:]), now); !reset.IsZero() {
			return reset.Truncate(time.Second).UTC()
		}
	}
	return time.Time{}
}

// timeText is the part of a message that has not been read yet.
type timeText string

// take reads what pattern matches at the start of the text, and returns its groups. They are all "" if it does not match.
func (t *timeText) take(pattern string) (groups []string, found bool) {
	re := compilePattern(`^(?:` + pattern + `)`)
	match := re.FindStringSubmatch(string(*t))
	if match == nil {
		return make([]string, re.NumSubexp()), false
	}
	*t = (*t)[len(match[0]):]
	return match[1:], true
}

// parseReset reads the time at the start of text. label holds the words before it.
func parseReset(label string, text timeText, now time.Time) time.Time {
	if length, found := text.take(`((?:` + durationPart + `,? ?(?:and )?)*` + durationPart + `)\b`); found {
		return now.Add(parseDuration(length[0]))
	}
	if unix, found := text.take(`(\d{10})(?:\d{3})?\b`); found {
		seconds, _ := strconv.ParseInt(unix[0], 10, 64) // The pattern matches only numbers.
		return time.Unix(seconds, 0)
	}
	if !compilePattern(`retry[_-]after|seconds`).MatchString(label) {
		return parseMoment(text, now)
	}
	if seconds, found := text.take(`(\d+)\b`); found {
		return now.Add(parseDuration(seconds[0] + "s"))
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
			seconds += n * map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': day, 'w': 7 * day}[unit[0]]
		}
	}
	return time.Duration(min(seconds, 365*day) * float64(time.Second))
}

// parseMoment reads a weekday, a date, a time of day and a zone, most of which may be missing. It returns the next time that
// fits them, or the zero time.
func parseMoment(text timeText, now time.Time) time.Time {
	weekday, _ := text.take(`(?-i:(Mon|Tue|Wed|Thu|Fri|Sat|Sun))[a-z]*,? `)
	date, hasDate := text.take(`(` + monthNames + `)[a-z]* (\d\d?)(?:st|nd|rd|th)?\b(?:,? (\d{4})\b)?`)
	month, day, year, layout := date[0], date[1], date[2], "2006 Jan 2"
	numeric, isNumeric := text.take(`(?:(\d{4})-)?(\d\d)-(\d\d)`)
	if isNumeric {
		year, month, day, layout, hasDate = numeric[0], numeric[1], numeric[2], "2006 01 02", true
	}
	text.take(`T|,? (?:at )?`)
	clock, hasClock := takeClock(&text)
	zone, hasZone := takeZone(&text, now)
	// A CLI writes a date in words, and in the user's zone. A date in numbers is a server's, whose zone may be any.
	if zone == nil || isNumeric && !hasZone || !hasDate && !hasClock {
		return time.Time{}
	}
	now = now.In(zone)
	if !hasDate {
		month, day = now.Format("Jan"), now.Format("2")
	}
	at, err := time.ParseInLocation(layout+" 15:04:05", fmt.Sprint(cmp.Or(year, now.Format("2006")), " ", month, " ", day, " ", clock), zone)
	if err != nil {
		return time.Time{}
	}
	if hasDate && year == "" && now.Sub(at) > 24*time.Hour {
		return at.AddDate(1, 0, 0)
	}
	// The CLIs cut off the seconds, so a time that has just passed is today's.
	for !hasDate && (now.Sub(at) >= time.Hour || weekday[0] != "" && weekday[0] != at.Format("Mon")) {
		at = at.AddDate(0, 0, 1)
	}
	return at
}

// takeClock reads a time of day, and returns it as hours, minutes and seconds. Without one, it returns midnight.
func takeClock(text *timeText) (clock string, found bool) {
	if half, found := text.take(`(1[0-2]|0?[1-9])(?::(\d\d))?(?::(\d\d))? ?([ap])m\b`); found {
		hour, _ := strconv.Atoi(half[0]) // The pattern matches only numbers.
		hour %= 12
		if strings.EqualFold(half[3], "p") {
			hour += 12
		}
		return fmt.Sprintf("%d:%s:%s", hour, cmp.Or(half[1], "00"), cmp.Or(half[2], "00")), true
	}
	full, found := text.take(`(\d\d?:\d\d)(?::(\d\d)(?:\.\d+)?)?`)
	return cmp.Or(full[0], "0:00") + ":" + cmp.Or(full[1], "00"), found
}

// takeZone reads a time zone. Without one, it returns that of now. It returns nil for a zone that it does not know.
func takeZone(text *timeText, now time.Time) (zone *time.Location, found bool) {
	text.take(` ?\(?`)
	if offset, found := text.take(`(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?\b|(?:UTC|GMT|Z)\b`); found {
		shift, _ := time.ParseDuration(offset[0] + "0" + offset[1] + "h0" + offset[2] + "m") // The pattern matches only numbers.
		return time.FixedZone("", int(shift.Seconds())), true
	}
	if name, found := text.take(`([a-z]+/[\w/+-]+)\)`); found {
		zone, _ = time.LoadLocation(name[0])
		return zone, true
	}
	// An abbreviation such as IST has several meanings, so only the user's own is known.
	if name, found := text.take(`(?-i:([A-Z]{1,3}T))\b`); found && name[0] != now.Format("MST") {
		return nil, true
	}
	return now.Location(), false
}
