package commands

import (
	"fmt"
	"os"

	"github.com/sentinel/sentinel/engine/report"
)

// isScheduledRun reports whether GitHub Actions or GitLab CI started this run from a schedule.
func isScheduledRun() bool {
	return os.Getenv("GITHUB_EVENT_NAME") == "schedule" || os.Getenv("CI_PIPELINE_SOURCE") == "schedule"
}

// reportToGitHub repeats a report where GitHub Actions shows it on a pull request.
// The runner reads commands from stderr too, so stdout stays what was asked for.
func reportToGitHub(run report.Run) {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return
	}
	fmt.Fprint(os.Stderr, run.Annotations())
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendJobSummary(path, run); err != nil {
			logger.Warn("the job summary was not written", "error", err)
		}
	}
}

// appendJobSummary adds a report to GitHub's job summary. GitHub limits the summary's size, so the report is
// told how many bytes earlier steps have used.
func appendJobSummary(path string, run report.Run) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	_, err = f.WriteString(run.JobSummary(int(info.Size())))
	return err
}
