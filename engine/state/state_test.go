package state

import (
	"path/filepath"
	"runtime"
	"testing"
)

func TestDir(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the defaults are those of Linux")
	}
	relative, _ := filepath.Abs("own")
	for _, c := range []struct{ own, xdg, home, want string }{
		{"/own", "/xdg", "/me", "/own"},
		{"own", "", "", relative},
		{"", "/xdg", "/me", "/xdg/sentinel"},
		{"", "not/absolute", "/me", "/me/.local/state/sentinel"},
		{"", "", "", ""},
	} {
		t.Setenv("SENTINEL_STATE_DIR", c.own)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		t.Setenv("HOME", c.home)
		if got, err := Open().Path(); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
