package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"conduct/internal/tree"
	"conduct/sandbox/home"
)

// homeSecrets are hidden from every confined process, even if the home folder is not closed. They include the shells' start-up
// files, because users export keys there, and a login shell would pass those keys to every vendor.
const homeSecrets = `.ssh,.gnupg,.pki,.password-store,.vault-token,.Xauthority,.env,.envrc,.secrets,.authinfo,.authinfo.gpg,
	.aws,.azure,.kube,.docker,.oci,.terraform.d,.terraformrc,.s3cfg,.boto,.passwd-s3fs,.mc,.aliyun,.bluemix,.fly,.pulumi/credentials.json,
	.databrickscfg,.dbt/profiles.yml,.snowflake,.snowsql,.kaggle,.wrangler,.cloudflared,.sentryclirc,.ansible/galaxy_token,.minikube,
	.netrc,.git-credentials,.subversion/auth,.pgpass,.pg_service.conf,.my.cnf,.mylogin.cnf,.msmtprc,.fetchmailrc,
	.npmrc,.pypirc,.gem/credentials,.cargo/credentials,.cargo/credentials.toml,.composer/auth.json,.hex/hex.config,
	.m2/settings.xml,.m2/settings-security.xml,.gradle/gradle.properties,.ivy2/.credentials,.sbt/.credentials,
	.cache/huggingface/token,.cache/huggingface/stored_tokens,.huggingface,.ollama/id_ed25519,
	.profile,.bashrc,.bash_profile,.bash_login,.bash_aliases,.zshrc,.zshenv,.zprofile,.zlogin,.zshrc.local,.kshrc,.cshrc,.tcshrc,.xonshrc,
	.history,.bash_history,.zsh_history,.zhistory,.zsh_sessions,.sh_history,.python_history,.node_repl_history,.irb_history,
	.psql_history,.mysql_history,.sqlite_history,.rediscli_history,.viminfo,.lesshst,
	.mozilla,.librewolf,.waterfox,.zen,.thunderbird,.var/app,snap/firefox,snap/chromium,snap/brave,snap/opera,snap/thunderbird,
	Library/Cookies,Library/Safari,Library/Mail,Library/Messages,` + keychainFolder

const keychainFolder = "Library/Keychains"

// configSecrets are in XDG_CONFIG_HOME, or in its equivalent on macOS.
const configSecrets = `gcloud,gh,hub,glab-cli,github-copilot,doctl,hcloud,scw,linode-cli,heroku,netlify,configstore,.wrangler,stripe,ngrok,
	op,1Password,Bitwarden,Bitwarden CLI,keepassxc,rclone,sops,age,git/credentials,containers/auth.json,helm/repositories.yaml,
	helm/registry,argocd,composer/auth.json,pypoetry/auth.toml,fish,zsh,nushell,xonsh,powershell,environment.d,
	google-chrome,google-chrome-beta,google-chrome-unstable,Google/Chrome,chromium,Chromium,BraveSoftware,microsoft-edge,Microsoft Edge,
	vivaldi,Vivaldi,opera,com.operasoftware.Opera,Arc,mozilla,Firefox,Slack,discord,Signal,Code/User,Cursor/User`

// dataSecrets are in XDG_DATA_HOME.
const dataSecrets = "keyrings,kwalletd,fish,atuin,nushell,gem/credentials,uv/credentials,com.vercel.cli,python_keyring,qutebrowser,epiphany"

// mixedSettings are in the home folder. Builds need them, so each is hidden only if it holds a credential.
const mixedSettings = `.yarnrc .yarnrc.yml .bunfig.toml .condarc .gemrc .bundle/config .pip/pip.conf .config/pip/pip.conf
	.config/uv/uv.toml .config/pnpm/rc .nuget/NuGet/NuGet.Config`

// secretVariables each name a secret that the user keeps in an unusual place.
const secretVariables = "GNUPGHOME KUBECONFIG DOCKER_CONFIG CLOUDSDK_CONFIG AZURE_CONFIG_DIR GH_CONFIG_DIR " +
	"AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS NETRC HISTFILE PGPASSFILE"

// WellKnownSecrets lists the usual places of credentials for a user with this home folder.
func WellKnownSecrets(homeDir string) []string {
	paths := []string{"/run/secrets"}
	add := func(base string, names ...string) {
		if filepath.IsAbs(base) {
			for _, name := range names {
				paths = append(paths, filepath.Join(base, strings.TrimSpace(name)))
			}
		}
	}
	add(homeDir, strings.Split(homeSecrets, ",")...)
	for _, dir := range []string{homeDir + "/.config", homeDir + "/Library/Application Support", os.Getenv("XDG_CONFIG_HOME")} {
		add(dir, strings.Split(configSecrets, ",")...)
	}
	for _, dir := range []string{homeDir + "/.local/share", os.Getenv("XDG_DATA_HOME")} {
		add(dir, strings.Split(dataSecrets, ",")...)
	}
	for name := range strings.FieldsSeq(mixedSettings) {
		if home.HoldsCredential(filepath.Join(homeDir, name)) {
			add(homeDir, name)
		}
	}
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
