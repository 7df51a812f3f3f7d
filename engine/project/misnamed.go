package project

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/sentinel/sentinel/internal/hint"
)

var nearSettingsFile = regexp.MustCompile(`(?i)^\.?sentinel\.ya?ml(?:\.txt)?$`)

// CheckSettingsName refuses a directory that has its settings under a name that is not read,
// where their restrictions would be void. It lists the directory because some file systems
// would open Sentinel.yaml here, and then not in CI.
func CheckSettingsName(dir string) error {
	if filepath.Base(dir) == "workflows" { // .github/workflows/sentinel.yml is a workflow
		return nil
	}
	entries, _ := os.ReadDir(dir) // reading the project's files reports what is wrong with dir
	for _, entry := range entries {
		name := entry.Name()
		if name != SettingsFile && !entry.IsDir() && nearSettingsFile.MatchString(name) {
			err := fmt.Errorf("%s is not read: the settings file must be named %s", filepath.Join(dir, name), SettingsFile)
			return hint.With(err, "rename it, or move its content into "+SettingsFile+" and delete it")
		}
	}
	return nil
}
