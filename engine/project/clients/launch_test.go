package clients

import (
	"reflect"
	"slices"
	"testing"
)

// verbatimFields are the fields of a Launch that hold no template, or that must never get a placeholder.
var verbatimFields = []string{
	"Unset", "EnvFileValues", "Transport",
	"OAuth.Issuer", "OAuth.Grant", "OAuth.ClientID", "OAuth.Scopes", "OAuth.RedirectURI",
}

// A field that Fields forgets could change without approval, and one that
// MapTemplates forgets would be written to the lock with its secrets.
func TestEveryFieldOfALaunchIsComparedAndMasked(t *testing.T) {
	var launch Launch
	var check func(prefix string, fields reflect.Value)
	check = func(prefix string, fields reflect.Value) {
		for i := range fields.NumField() {
			name, field := prefix+fields.Type().Field(i).Name, fields.Field(i)
			switch field.Kind() {
			case reflect.Struct:
				check(name+".", field)
				continue
			case reflect.String:
				field.SetString("a")
			case reflect.Slice:
				field.Set(reflect.ValueOf([]string{"a"}))
			case reflect.Map:
				field.Set(reflect.ValueOf(map[string]string{"key": "a"}))
			default:
				t.Fatalf("%s has a type that this test cannot fill in", name)
			}
			if launch.Equal(Launch{}) {
				t.Errorf("Launch.Fields leaves out %s", name)
			}
			mapped := slices.ContainsFunc(launch.Templates(), func(t Template) bool { return t.Text == "a" })
			if mapped == slices.Contains(verbatimFields, name) {
				t.Errorf("%s must be either in Launch.MapTemplates or in verbatimFields", name)
			}
			field.SetZero()
		}
	}
	check("", reflect.ValueOf(&launch).Elem())
}
