package evidence

import (
	"cmp"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
)

// Person is who ran a command, according to their own machine. Nothing verifies it.
type Person struct {
	User string `json:"user"`
	Git  string `json:"git,omitzero"` // the address in git's config
	CI   string `json:"ci,omitzero"`  // who started the job
}

// CurrentPerson returns the person who runs this process.
var CurrentPerson = sync.OnceValue(func() Person {
	email, _ := exec.Command("git", "config", "user.email").Output() // there may be no git, or no address
	p := Person{
		Git: strings.TrimSpace(string(email)),
		CI:  cmp.Or(os.Getenv("GITHUB_ACTOR"), os.Getenv("GITLAB_USER_LOGIN")),
	}
	if u, err := user.Current(); err == nil {
		p.User = u.Username
	}
	return p
})
