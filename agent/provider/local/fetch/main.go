// Fetch downloads ONNX Runtime for a release, and prints the paths of its library, licence and notices.
package main

import (
	"fmt"
	"os"
	"strings"

	"offhook/agent/provider/local"
)

func main() {
	paths, err := local.New(local.Options{Dir: os.Getenv("OFFHOOK_MODELS_DIR"), Progress: os.Stderr}).RuntimeFiles()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot fetch ONNX Runtime:", err)
		os.Exit(1)
	}
	fmt.Println(strings.Join(paths, "\n"))
}
