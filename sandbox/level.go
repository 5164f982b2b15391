package sandbox

// Level names a back end, and so what the kernel enforces of a [Policy].
type Level string

// The levels, strongest first.
const (
	Bubblewrap Level = "bubblewrap"
	Seatbelt   Level = "seatbelt"
	Landlock   Level = "landlock"
	CopyOnly   Level = "copy"
)

var strength = map[Level]int{CopyOnly: 1, Landlock: 2, Seatbelt: 3, Bubblewrap: 4}

// Weaker returns the level that guarantees less. The empty level yields to any other, so a fold over a
// run's calls can start from it.
func Weaker(a, b Level) Level {
	if a == "" || b != "" && strength[b] < strength[a] {
		return b
	}
	return a
}

// ClosesNetwork reports whether the level enforces [Policy.NoNetwork].
func (l Level) ClosesNetwork() bool { return l == Bubblewrap || l == Seatbelt }
