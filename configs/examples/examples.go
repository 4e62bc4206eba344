// Package examples holds files for `offhook apply`.
package examples

import _ "embed"

// Starter is what `offhook demo` sets up.
//
//go:embed starter.yaml
var Starter []byte
