package local

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"offhook/agent/provider"
	"offhook/internal/download"
)

// The names that an empty one stands for.
const (
	DefaultTranscriber = "moonshine-base"
	DefaultVoice       = "en_US-ljspeech-medium"
	DefaultModel       = "smollm2-360m"
)

// A source is files at one commit of a Hugging Face repository.
type source struct {
	repository, commit string
	files              []pin // in the order that the model's loader takes them
}

type pin struct {
	path   string
	size   int64
	sha256 string
}

var transcribers = map[string]source{
	DefaultTranscriber: {"onnx-community/moonshine-base-ONNX", "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad", []pin{
		{"onnx/encoder_model.onnx", 80818781, "153e128e7abd64a74ee47f2c3f585c3171c4d46cbb368b032827934c4e01e779"},
		{"onnx/decoder_model_merged_quantized.onnx", 42498870, "cc9f3cd6698a369c6008b41aa60aa3fb3322e7f03c9bdf19d8e6b7200afca4f3"},
		{"tokenizer.json", 3761754, "7b913404bdd039af4756783218af4440bc07fb7d6d8258d677e34f95b3ec416f"},
	}},
}

const piperVoices, piperCommit = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"

var voices = map[string]source{
	DefaultVoice: {piperVoices, piperCommit, []pin{
		{"en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", 63531379, "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22"},
		{"en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json", 4972, "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860"},
	}},
	"en_US-john-medium": {piperVoices, piperCommit, []pin{
		{"en/en_US/john/medium/en_US-john-medium.onnx", 63531379, "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988"},
		{"en/en_US/john/medium/en_US-john-medium.onnx.json", 4965, "af60f177b6b550f3d7a302720c0fb89e7f94a82b5dca464775ef63b1c69ba09a"},
	}},
}

var models = map[string]source{
	DefaultModel: {"HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", []pin{
		{"config.json", 846, "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"},
		{"tokenizer.json", 2104556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"},
		{"model.safetensors", 723674912, "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"},
	}},
}

// A wheel is a release of ONNX Runtime on PyPI. Its shared library needs no Python.
type wheel struct {
	pin
	library string
}

var wheels = map[string]wheel{
	"linux/amd64": {pin{
		"92/74/1f7c51522822e93aa91f633ebcd75688e2deebeca5901b2e6da8a8c5ad7c/onnxruntime-1.32.0-cp313-cp313-manylinux_2_28_x86_64.whl",
		27780404, "02ea12a28c069ea8510093d95a7f6ff8126bfd9fc5c0d3381c03b80fb2b424ba",
	}, "libonnxruntime.so.1.32.0"},
	"linux/arm64": {pin{
		"96/c7/26be6be3ebe42597a521645a7bb18701ce0716af87af0cd2c9281d2e84a5/onnxruntime-1.32.0-cp313-cp313-manylinux_2_28_aarch64.whl",
		23195811, "54d02baff2df38777b4c3cc7af326406fe8b8a48f54720f4c446d2d327920a79",
	}, "libonnxruntime.so.1.32.0"},
	"darwin/arm64": {pin{
		"f1/0c/97eb4ac42266545d7630e8231f8cc969f5c3f144d2ee6cb568ef45f81360/onnxruntime-1.32.0-cp313-cp313-macosx_14_0_arm64.whl",
		22518865, "27bf5dad46355a8a435c9c4e1556464d99ca834ea44e0f452909712068b8821b",
	}, "libonnxruntime.1.32.0.dylib"},
}

// runtimeArchive returns this platform's wheel, and the path of the library in it.
func runtimeArchive() (download.File, string, error) {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	w, ok := wheels[platform]
	if !ok {
		return download.File{}, "", fmt.Errorf("local models run on %s, not on %s: use hosted providers", names(wheels), platform)
	}
	return download.File{
		Name:   path.Join("onnxruntime", runtime.GOOS+"-"+runtime.GOARCH, path.Base(w.path)),
		URL:    "https://files.pythonhosted.org/packages/" + w.path,
		SHA256: w.sha256,
		Size:   w.size,
	}, "onnxruntime/capi/" + w.library, nil
}

func (s source) file(p pin) download.File {
	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	return download.File{
		Name:   path.Join(s.repository, p.path),
		URL:    hub + "/" + path.Join(s.repository, "resolve", s.commit, p.path),
		SHA256: p.sha256,
		Size:   p.size,
	}
}

func lookUp(catalog map[string]source, kind, name string) (source, error) {
	found, ok := catalog[name]
	if !ok {
		return source{}, fmt.Errorf("%w: there is no local %s %q; choose from %s", provider.ErrRefused, kind, name, names(catalog))
	}
	return found, nil
}

func names[T any](catalog map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(catalog)), ", ")
}
