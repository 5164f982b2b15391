# Completion of conduct for bash 3.2 and later.
_conduct() {
	local line=${COMP_LINE:0:COMP_POINT} word prefix
	local -a words
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	# bash replaces only what follows the last = or : of a word.
	word=${words[${#words[@]} - 1]}
	prefix=${word%"${word##*[=:]}"}
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		COMPREPLY+=("${word#"$prefix"}")
	done < <(conduct __complete -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _conduct conduct
