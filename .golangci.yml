version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: only the command prints, to the streams that it was given
    # Imports go one way: cmd, protocols, conductor, probes, harness, sandbox, internal.
    depguard:
      rules:
        below-cmd:
          files: ["!${config-path}/cmd/conduct/**", "!$test"]
          deny:
            - { pkg: conduct/cmd, desc: nothing imports the command }
            - { pkg: charm.land, desc: only the command touches the terminal }
        shipped:
          files: ["!${config-path}/fixtures/**", "!$test"]
          deny:
            - { pkg: conduct/fixtures/lab, desc: the lab is not shipped }
            - { pkg: conduct/fixtures/inprocess, desc: the test agents are not shipped }
            - { pkg: conduct/fixtures/fakeapi, desc: the fake APIs are not shipped }
            - { pkg: conduct/fixtures/fakegithub, desc: the fake APIs are not shipped }
        engine:
          files: ["${config-path}/conductor/**", "!${config-path}/conductor/{protocols,eval,history}/**", "!$test"]
          deny:
            - { pkg: conduct/conductor/protocols, desc: the engine knows no protocol }
        confinement:
          files: ["${config-path}/sandbox/*.go", "!$test"]
          deny:
            - { pkg: conduct/sandbox/snapshot, desc: confining a process does not depend on copying a project }
        probes:
          files: ["${config-path}/probes/**", "!$test"]
          deny:
            - { pkg: conduct/conductor, desc: probes depend only on harness and sandbox }
        harness:
          files: ["${config-path}/harness/**", "!$test"]
          deny:
            - { pkg: conduct/conductor, desc: a harness depends only on sandbox }
            - { pkg: conduct/probes, desc: a harness depends only on sandbox }
        lowest:
          files: ["${config-path}/sandbox/**", "${config-path}/internal/**", "!$test"]
          deny:
            - { pkg: conduct/conductor, desc: this is the lowest layer }
            - { pkg: conduct/probes, desc: this is the lowest layer }
            - { pkg: conduct/harness, desc: this is the lowest layer }
  exclusions:
    presets: [std-error-handling]
    rules:
      # A failed write to the user's terminal has nowhere to be reported.
      - linters: [errcheck]
        text: fmt\.Fprint

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
