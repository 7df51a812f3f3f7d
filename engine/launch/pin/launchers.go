package pin

import (
	"slices"
	"strings"
)

// launcher describes a program that fetches code and runs it.
type launcher struct {
	grammar

	program    string
	subcommand []string // such as "tool", "run" for uv
	registry   registry
	// packageOptions name the package. With one of them, the operand is the executable and not the package.
	packageOptions []string
	// extraOptions add packages beside the main one.
	extraOptions []string
	// optionsAfterOperand is set if the launcher reads options after the operand too.
	optionsAfterOperand bool
	// prefersLocal is set if the launcher runs what node_modules holds, and fetches only what is missing.
	prefersLocal bool
	// freeze is nil if the launcher cannot hold dependencies to a date.
	freeze *freezeSettings
}

// freezeSettings says how to tell a launcher to install nothing that was published after a date.
type freezeSettings struct {
	before   string // the option that takes the date
	variable string // or the environment variable
	// cache is the option that takes a directory. A shared cache may hold the
	// same version, installed on another day with other dependencies or bytes.
	cache string
	// fresh is the switch that makes the launcher ignore what is already installed.
	fresh string
}

var (
	npmGrammar = grammar{
		switches: strings.Fields(`
			-y --yes --no -q --quiet -s --silent -d --verbose -f --force --offline --prefer-offline --prefer-online
			--ignore-existing --ignore-scripts --foreground-scripts --legacy-peer-deps --strict-peer-deps --engine-strict
			--strict-ssl`),
		valued: strings.Fields(`
			-p --package -c --call --registry --userconfig --globalconfig --cache --before --min-release-age --tag
			--loglevel --node-options --shell --script-shell --omit --include --proxy --https-proxy --noproxy --cafile`),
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
		switches: strings.Fields(`
			-q --quiet -v --verbose -n -U --upgrade --isolated --lfs --reinstall --refresh --compile-bytecode
			--managed-python --native-tls --system-certs --offline --preview`),
		valued: strings.Fields(`
			--from -w --with --with-editable --with-requirements -c --constraints -b --build-constraints --overrides
			--env-file -p --python --python-platform --python-preference --torch-backend --index --default-index -i
			--index-url --extra-index-url -f --find-links --index-strategy --keyring-provider -P --upgrade-package
			--resolution --prerelease --prerelease-package --fork-strategy --exclude-newer --exclude-newer-package
			--no-sources-package --reinstall-package --link-mode -C --config-setting --config-settings-package
			--no-build-isolation-package --no-build-package --no-binary-package --cache-dir --refresh-package --color
			--allow-insecure-host --directory --project --config-file`),
		negatable: true,
	}
	pipxGrammar = grammar{
		switches: strings.Fields(`-q --quiet -v --verbose --no-cache --system-site-packages --fetch-missing-python`),
		valued:   strings.Fields(`--spec --with --python -i --index-url --pip-args --backend`),
	}
	// Docker and Podman have hundreds of options, and few of them are switches.
	containerGrammar = grammar{
		switches: strings.Fields(`
			-d --detach -i --interactive -t --tty -P --publish-all -q --quiet -D --debug --rm --init --privileged
			--read-only --oom-kill-disable --sig-proxy --disable-content-trust --use-api-socket --tls --tlsverify --help
			-r --remote --env-host --http-proxy --passwd --read-only-tmpfs --replace --rmi --rootfs --tls-verify
			--unsetenv-all --syslog --transient-store`),
		negatable: true,
	}

	npx = launcher{
		grammar:        npmGrammar,
		registry:       npm{},
		packageOptions: []string{"-p", "--package"},
		prefersLocal:   true,
		freeze:         &freezeSettings{before: "--before", cache: "--cache"},
	}
	pnpx = launcher{
		grammar:        pnpmGrammar,
		registry:       npm{},
		packageOptions: []string{"--package"},
	}
	bunx = launcher{
		grammar:        bunGrammar,
		registry:       npm{},
		packageOptions: []string{"-p", "--package"},
		prefersLocal:   true,
	}
	uvx = launcher{
		grammar:        uvGrammar,
		registry:       python{},
		packageOptions: []string{"--from"},
		extraOptions:   []string{"-w", "--with"},
		freeze:         &freezeSettings{before: "--exclude-newer", cache: "--cache-dir", fresh: "--isolated"},
	}
	pipx = launcher{
		grammar:        pipxGrammar,
		registry:       python{pip: true},
		packageOptions: []string{"--spec"},
		extraOptions:   []string{"--with"},
		freeze:         &freezeSettings{variable: "PIP_UPLOADED_PRIOR_TO", fresh: "--no-cache"},
	}
	containerEngine = launcher{grammar: containerGrammar, registry: images{}}

	launchers = slices.Concat(
		npx.invokedAs("npx"), npx.permuting().invokedAs("npm exec", "npm x"),
		pnpx.invokedAs("pnpx", "pnpm dlx"), bunx.invokedAs("bunx", "bun x"),
		uvx.invokedAs("uvx", "uv tool run"), pipx.invokedAs("pipx run"),
		containerEngine.invokedAs("docker run", "docker container run", "podman run", "podman container run"),
	)
)

// invokedAs returns a copy of the launcher for each way to call it, such as "npx" and "npm exec".
func (l launcher) invokedAs(commands ...string) []launcher {
	var all []launcher
	for _, command := range commands {
		words := strings.Fields(command)
		l.program = words[0]
		l.subcommand = words[1:]
		all = append(all, l)
	}
	return all
}

func (l launcher) permuting() launcher {
	l.optionsAfterOperand = true
	return l
}

// hasSubcommand reports whether the operands begin with the launcher's subcommand.
func (l launcher) hasSubcommand(parsed arguments) bool {
	operands := parsed.named("")
	if len(operands) < len(l.subcommand) {
		return false
	}
	return slices.EqualFunc(operands[:len(l.subcommand)], l.subcommand, func(a argument, word string) bool {
		return a.value == word
	})
}
