version: 2
project_name: sentinel

builds:
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w] # Go stamps the version from the tag
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, sentinel.schema.json, docs/*, examples/**/*]

checksum:
  name_template: checksums.txt

release:
  draft: true
