package pin

import (
	"slices"
	"strings"
)

// launcher is a program that fetches code and runs it.
type launcher struct {
	program    string
	subcommand string // its words, apart by spaces
	grammar
	registry registry
	// from are the options that name the package, and leave the operand to name
	// its command; with are those that add packages beside it.
	from, with []string
	permutes   bool // it reads options after the operand too
	// prefersLocal is set if it runs what node_modules holds, and fetches only what is missing.
	prefersLocal bool
	// freeze is nil if it cannot hold dependencies to a date.
	freeze *freezer
}

// freezer is how a launcher is told to take nothing from after a date.
type freezer struct {
	before   string // the option that takes the date
	variable string // or the environment variable
	// cache is the option that takes a directory. A shared cache may hold the
	// same version, installed on another day with other dependencies or bytes.
	cache string
	// fresh is the switch that passes over what is already installed.
	fresh string
}

var (
	npmGrammar = grammar{
		switches: strings.Fields(`-y --yes --no -q --quiet -s --silent -d --verbose -f --force --offline --prefer-offline --prefer-online
			--ignore-existing --ignore-scripts --foreground-scripts --legacy-peer-deps --strict-peer-deps --engine-strict --strict-ssl`),
		valued: strings.Fields(`-p --package -c --call --registry --userconfig --globalconfig --cache --before --min-release-age --tag --loglevel
			--node-options --shell --script-shell --omit --include --proxy --https-proxy --noproxy --cafile`),
		negatable: true,
	}
	pnpmGrammar = grammar{
		switches: strings.Fields(`-s --silent`),
		valued:   strings.Fields(`--package --allow-build --reporter --registry --loglevel`),
	}
	bunGrammar = grammar{
		switches: strings.Fields(`-b --bun -y --yes --silent --verbose --no-install`),
		valued:   strings.Fields(`-p --package`),
	}
	uvGrammar = grammar{
		switches: strings.Fields(`-q --quiet -v --verbose -n -U --upgrade --isolated --lfs --reinstall --refresh --compile-bytecode
			--managed-python --native-tls --system-certs --offline --preview`),
		valued: strings.Fields(`--from -w --with --with-editable --with-requirements -c --constraints -b --build-constraints --overrides
			--env-file -p --python --python-platform --python-preference --torch-backend --index --default-index -i --index-url
			--extra-index-url -f --find-links --index-strategy --keyring-provider -P --upgrade-package --resolution --prerelease
			--prerelease-package --fork-strategy --exclude-newer --exclude-newer-package --no-sources-package --reinstall-package
			--link-mode -C --config-setting --config-settings-package --no-build-isolation-package --no-build-package
			--no-binary-package --cache-dir --refresh-package --color --allow-insecure-host --directory --project --config-file`),
		negatable: true,
	}
	pipxGrammar = grammar{
		switches: strings.Fields(`-q --quiet -v --verbose --no-cache --system-site-packages --fetch-missing-python`),
		valued:   strings.Fields(`--spec --with --python -i --index-url --pip-args --backend`),
	}
	// Docker and Podman have hundreds of options, and few of them are switches.
	containerGrammar = grammar{
		switches: strings.Fields(`-d --detach -i --interactive -t --tty -P --publish-all -q --quiet -D --debug --rm --init --privileged
			--read-only --oom-kill-disable --sig-proxy --disable-content-trust --use-api-socket --tls --tlsverify --help
			-r --remote --env-host --http-proxy --passwd --read-only-tmpfs --replace --rmi --rootfs --tls-verify --unsetenv-all
			--syslog --transient-store`),
		negatable: true,
	}

	npx    = launcher{grammar: npmGrammar, registry: npm{}, from: []string{"-p", "--package"}, prefersLocal: true, freeze: &freezer{before: "--before", cache: "--cache"}}
	pnpx   = launcher{grammar: pnpmGrammar, registry: npm{}, from: []string{"--package"}}
	bunx   = launcher{grammar: bunGrammar, registry: npm{}, from: []string{"-p", "--package"}, prefersLocal: true}
	uvx    = launcher{grammar: uvGrammar, registry: python{}, from: []string{"--from"}, with: []string{"-w", "--with"}, freeze: &freezer{before: "--exclude-newer", cache: "--cache-dir", fresh: "--isolated"}}
	pipx   = launcher{grammar: pipxGrammar, registry: python{pip: true}, from: []string{"--spec"}, with: []string{"--with"}, freeze: &freezer{variable: "PIP_UPLOADED_PRIOR_TO", fresh: "--no-cache"}}
	engine = launcher{grammar: containerGrammar, registry: images{}}

	launchers = slices.Concat(
		npx.as("npx"), npx.permuting().as("npm exec", "npm x"),
		pnpx.as("pnpx", "pnpm dlx"), bunx.as("bunx", "bun x"),
		uvx.as("uvx", "uv tool run"), pipx.as("pipx run"),
		engine.as("docker run", "docker container run", "podman run", "podman container run"),
	)
)

func (l launcher) as(commands ...string) (all []launcher) {
	for _, command := range commands {
		l.program, l.subcommand, _ = strings.Cut(command, " ")
		all = append(all, l)
	}
	return all
}

func (l launcher) permuting() launcher {
	l.permutes = true
	return l
}
