package sandbox

import (
	"os"
	"slices"
	"strings"
)

// baseVariables are the variables that every confined process gets. They are listed by exact name, because a prefix
// such as NPM_ or CARGO_ would also match tokens.
const baseVariables = `
	PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE __CF_USER_TEXT_ENCODING
	XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_DATA_HOME XDG_DATA_DIRS XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR
	DBUS_SESSION_BUS_ADDRESS
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NIX_SSL_CERT_FILE
	LD_LIBRARY_PATH NIX_LD NIX_LD_LIBRARY_PATH LOCALE_ARCHIVE PKG_CONFIG_PATH CC CXX SDKROOT DEVELOPER_DIR
	GOROOT GOPATH GOMODCACHE GOFLAGS GOPROXY GOPRIVATE GONOSUMDB GOSUMDB GOTOOLCHAIN CGO_ENABLED
	NODE_PATH NVM_DIR NVM_BIN VOLTA_HOME FNM_DIR PNPM_HOME BUN_INSTALL COREPACK_HOME
	PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX
	CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION
	ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR`

// BaseEnv returns the part of conduct's own environment that any process may have: the user's name and folders, locale,
// proxies, CA files and toolchain settings. It contains no key and no variable that marks an agent's session.
func BaseEnv() []string {
	names := strings.Fields(baseVariables)
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, name) && !strings.HasPrefix(name, "LC_")
	})
}

// environment returns env with the policy's variables added, and without those that name something that the policy blocks.
func (p Policy) environment(env []string) []string {
	env = slices.DeleteFunc(slices.Concat(env, p.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "PWD" ||
			name == "TMPDIR" && p.Scratch != "" ||
			name == busVariable && !p.SessionBus && p.Level != CopyOnly ||
			p.NoNetwork && strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	})
	if p.keyringSocket != "" {
		// Before version 0.1.6 the filter drops a client that sends its whole greeting at once. The library zbus, which codex
		// and copilot use, does that unless it finds FLATPAK_ID.
		env = append(env, busVariable+"=unix:path="+p.keyringSocket, "FLATPAK_ID=conduct")
	}
	if p.Scratch != "" {
		env = append(env, "TMPDIR="+p.tmpDir())
	}
	if p.Dir != "" {
		env = append(env, "PWD="+p.WorkDir())
	}
	return env
}

// envValue returns a variable of env. The last entry wins, as it does in os/exec.
func envValue(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
