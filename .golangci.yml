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
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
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
            - { pkg: conduct/fixtures/fakeapi, desc: the fake APIs are not shipped }
        engine:
          files: ["${config-path}/conductor/*.go", "${config-path}/conductor/{journal,brief,evidence,checks,report,settings}/**", "!$test"]
          deny:
            - { pkg: conduct/conductor/protocols/debate, desc: the engine knows no protocol }
            - { pkg: conduct/conductor/protocols/debug, desc: the engine knows no protocol }
            - { pkg: conduct/conductor/protocols/verify, desc: the engine knows no protocol }
            - { pkg: conduct/conductor/protocols/review, desc: the engine knows no protocol }
        probes:
          files: ["${config-path}/probes/**", "!$test"]
          deny:
            - { pkg: conduct/conductor, desc: probes stand on harness and sandbox }
        harness:
          files: ["${config-path}/harness/**", "!$test"]
          deny:
            - { pkg: conduct/conductor, desc: a harness stands on sandbox alone }
            - { pkg: conduct/probes, desc: a harness stands on sandbox alone }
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
