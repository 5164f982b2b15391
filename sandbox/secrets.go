package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"conduct/internal/tree"
)

// homeSecrets are hidden from every confined process. They include the shell's start-up files, because users export
// keys there, and a login shell would pass those keys to every vendor.
const homeSecrets = `.ssh,.gnupg,.aws,.azure,.kube,.docker,.oci,.terraform.d,.vault-token,.password-store,
	.netrc,.npmrc,.pypirc,.pgpass,.my.cnf,.env,.git-credentials,.gem/credentials,
	.cargo/credentials,.cargo/credentials.toml,.cache/huggingface/token,.local/share/keyrings,.Xauthority,
	.profile,.bashrc,.bash_profile,.zshrc,.zshenv,.zprofile,.bash_history,.zsh_history,.mozilla,
	Library/Cookies,Library/Application Support/Google/Chrome,Library/Application Support/Firefox`

const configSecrets = "gcloud gh hub glab-cli doctl op rclone sops git/credentials containers/auth.json google-chrome chromium"

// secretVariables each name a secret that the user keeps in an unusual place.
const secretVariables = "GNUPGHOME KUBECONFIG DOCKER_CONFIG CLOUDSDK_CONFIG AZURE_CONFIG_DIR GH_CONFIG_DIR " +
	"AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS NETRC"

// WellKnownSecrets lists the usual places of credentials for a user with this home folder.
func WellKnownSecrets(home string) []string {
	paths := []string{"/run/secrets"}
	add := func(base string, names ...string) {
		if filepath.IsAbs(base) {
			for _, name := range names {
				paths = append(paths, filepath.Join(base, strings.TrimSpace(name)))
			}
		}
	}
	add(home, strings.Split(homeSecrets, ",")...)
	add(filepath.Join(home, ".config"), strings.Fields(configSecrets)...)
	add(os.Getenv("XDG_CONFIG_HOME"), strings.Fields(configSecrets)...)
	add(os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json")
	for name := range strings.FieldsSeq(secretVariables) {
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			if !tree.IsBeneath(path, "/dev") { // KUBECONFIG=/dev/null is a common way to switch one off
				add(path, "")
			}
		}
	}
	return paths
}
