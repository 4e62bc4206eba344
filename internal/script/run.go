package script

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"offhook/configs"
	"offhook/internal/client"
	"offhook/internal/record"
)

// Options are what a script runs with.
type Options struct {
	API   *client.Client
	SIP   string // host:port; by default what the node reports
	Voice Voice
	Dir   string    // where the paths of recordings start
	Out   io.Writer // gets each call's result as it ends
}

// A Result is how one call went.
type Result struct {
	Name     string
	Call     record.Call
	Took     time.Duration
	Failures []string // each starts with a file and a line
}

// A run is one pass through a script.
type run struct {
	*Script
	Options
	id     string
	sounds map[string][]int16 // by the path of their step
}

// Run places the calls in order. A call that fails is a Result; an error means that the run could not go on.
func (s *Script) Run(ctx context.Context, options Options) (results []Result, err error) {
	r := &run{Script: s, Options: options, id: rand.Text(), sounds: map[string][]int16{}}
	var node struct {
		SIP string `json:"sip_address"`
	}
	if err := r.API.Do(ctx, "GET", "/v1/node", nil, &node); err != nil {
		return nil, err
	}
	r.SIP = cmp.Or(r.SIP, node.SIP)
	if err := r.prepareSounds(ctx); err != nil {
		return nil, err
	}
	for i, call := range s.Calls {
		start := time.Now()
		c := &conversation{run: r, Call: call, path: fmt.Sprintf("calls[%d]", i), patience: time.Duration(cmp.Or(call.TimeoutSeconds, 60)) * time.Second}
		c.test(ctx, i < len(s.Calls)-1)
		if ctx.Err() != nil {
			return results, ctx.Err()
		}
		result := Result{cmp.Or(call.Name, fmt.Sprint("call ", i+1)), c.record, time.Since(start), c.failures}
		results = append(results, result)
		if _, err := io.WriteString(r.Out, result.String()); err != nil {
			return results, err
		}
	}
	return results, nil
}

// prepareSounds runs before any call, so that no agent waits for the caller's voice.
func (r *run) prepareSounds(ctx context.Context) (err error) {
	for i, call := range r.Calls {
		for j, step := range call.Steps {
			at := stepPath(fmt.Sprintf("calls[%d]", i), j)
			if step.Say != "" {
				r.sounds[at], err = r.Voice(ctx, step.Say)
			} else if step.WAV != "" {
				r.sounds[at], err = r.readWAV(step.WAV)
			}
			if err != nil {
				return r.errorAt(at, err.Error())
			}
		}
	}
	return nil
}

func (r *run) readWAV(path string) ([]int16, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Dir, path)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pcm, err := decodeWAV(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return pcm, nil
}

// test places the call and checks it.
func (c *conversation) test(ctx context.Context, followed bool) {
	if at, err := c.place(ctx); err != nil {
		c.failures = append(c.failures, c.errorAt(at, err.Error()).Error())
	}
	if len(c.starts) == 0 {
		return
	}
	c.check()
	for i, question := range c.Expect.Questions {
		if answer := c.judge(ctx, question); answer != "yes" {
			c.differs(fmt.Sprintf("%s.expect.questions[%d]", c.path, i), "yes to: "+question, answer)
		}
	}
	if followed {
		err := c.await(ctx, "the call's analysis, which later calls may need", func() bool {
			return c.record.Analysis == nil || c.record.Analysis.Status != record.AnalysisPending
		})
		if err != nil {
			c.failures = append(c.failures, c.errorAt(c.path, err.Error()).Error())
		}
	}
}

func (c *conversation) judge(ctx context.Context, question string) string {
	var judgement struct{ Answer string }
	err := c.API.Do(ctx, "POST", "/v1/calls/"+c.record.ID+"/judge", struct {
		Question string          `json:"question"`
		LLM      *configs.Engine `json:"llm,omitempty"`
	}{question, c.Judge}, &judgement)
	if err != nil {
		return "no answer: " + err.Error()
	}
	return judgement.Answer
}
