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
		"d5/b6/7a4df417cdd01e8f067a509e123ac8b31af450a719fa7ed81787dd6057ec/onnxruntime-1.24.4-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
		17222993, "e54ad52e61d2d4618dcff8fa1480ac66b24ee2eab73331322db1049f11ccf330",
	}, "libonnxruntime.so.1.24.4"},
	"linux/arm64": {pin{
		"38/e9/8c901c150ce0c368da38638f44152fb411059c0c7364b497c9e5c957321a/onnxruntime-1.24.4-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl",
		15152472, "046ff290045a387676941a02a8ae5c3ebec6b4f551ae228711968c4a69d8f6b7",
	}, "libonnxruntime.so.1.24.4"},
	"darwin/arm64": {pin{
		"60/69/6c40720201012c6af9aa7d4ecdd620e521bd806dc6269d636fdd5c5aeebe/onnxruntime-1.24.4-cp311-cp311-macosx_14_0_arm64.whl",
		17332131, "0bdfce8e9a6497cec584aab407b71bf697dac5e1b7b7974adc50bf7533bdb3a2",
	}, "libonnxruntime.1.24.4.dylib"},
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
