#compdef conduct
_conduct() {
	local word help
	local -a candidates
	conduct __complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null | while IFS=$'\t' read -r word help; do
		candidates+=("${word//:/\\:}${help:+:$help}")
	done
	if (( $#candidates )); then
		_describe -V conduct candidates
	else
		compset -P '--*='
		_files
	fi
}
# Loaded from fpath, this file is the function's body. Sourced, it registers the function.
if [[ $funcstack[1] == _conduct ]]; then
	_conduct "$@"
else
	compdef _conduct conduct
fi
