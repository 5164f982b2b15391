# goreleaser release --snapshot --clean   builds everything into dist/ and publishes nothing.
version: 2
project_name: conduct

builds:
  - main: ./cmd/conduct
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - docs/*
      - { src: cmd/conduct/complete/conduct.*sh, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb]
    maintainer: The conduct authors
    license: MIT
    section: devel
    description: |-
      Makes coding agents argue about your code
      Runs the agent CLIs that you already have as a debate, a root-cause hunt,
      a design check or a code review, each confined to a copy of the project.
    dependencies: [git]
    recommends: [bubblewrap]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/conduct/copyright }
      - { src: README.md, dst: /usr/share/doc/conduct/README.md }
      - { src: docs, dst: /usr/share/doc/conduct/docs, type: tree }
      - { src: cmd/conduct/complete/conduct.bash, dst: /usr/share/bash-completion/completions/conduct }
      - { src: cmd/conduct/complete/conduct.zsh, dst: /usr/share/zsh/vendor-completions/_conduct }
      - { src: cmd/conduct/complete/conduct.fish, dst: /usr/share/fish/vendor_completions.d/conduct.fish }

checksum:
  name_template: checksums.txt

release:
  draft: true
