package agenttest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/standin"
)

const recordingFormat = 1

// recording holds the calls of a test's trials. Its file has a header and then one call to a line, so that git can merge it.
type recording struct {
	header
	calls map[trialID][]*exchange
}

type header struct {
	Format int    `json:"format"`
	Note   string `json:"note,omitempty"`
}

type trialID struct {
	Case string `json:"case"`
	// Trial counts from 1.
	Trial int `json:"trial"`
}

// exchange is a call with its answer.
type exchange struct {
	trialID
	Kind standin.Kind `json:"kind"`
	Name string       `json:"name"`
	Key  record.Key   `json:"key,omitempty"`
	// Continues, in a file, numbers the trial's earlier call whose Request goes before this one's. It keeps a long conversation small.
	Continues int      `json:"continues,omitempty"`
	Request   []string `json:"request"`

	Reply json.RawMessage `json:"reply,omitempty"`
	Usage record.Usage    `json:"usage,omitzero"`
	Error *record.Error   `json:"error,omitempty"`
	// Unfinished says that the Run gave the call up before it was answered.
	Unfinished bool `json:"unfinished,omitempty"`

	used bool
}

// RecordingPath returns the file that holds the test's recorded replies.
func (t *Test) RecordingPath() string {
	return t.Path[:strings.LastIndex(t.Path, ".test.")] + ".recording.jsonl"
}

// readRecording returns an empty recording for a file that isn't there.
func readRecording(path string) (*recording, error) {
	r := &recording{header: header{Format: recordingFormat}, calls: map[trialID][]*exchange{}}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	for i, line := range bytes.Split(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\n")) {
		if i == 0 {
			if err = json.Unmarshal(line, &r.header); err == nil && r.Format != recordingFormat {
				return nil, fmt.Errorf("%s has format %d, and this version of Bridle reads %d; upgrade, or delete the file and record again", path, r.Format, recordingFormat)
			}
		} else if len(bytes.TrimSpace(line)) > 0 {
			err = r.readCall(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: the recording is damaged (%w); restore the file, or delete it and record again", path, i+1, err)
		}
	}
	return r, nil
}

func (r *recording) readCall(line []byte) error {
	call := new(exchange)
	if err := json.Unmarshal(line, call); err != nil {
		return err
	}
	earlier := r.calls[call.trialID]
	if call.Continues < 0 || call.Continues > len(earlier) {
		return errors.New("the call continues one that is missing")
	}
	if call.Continues > 0 {
		call.Request, call.Continues = slices.Concat(earlier[call.Continues-1].Request, call.Request), 0
	}
	r.calls[call.trialID] = append(earlier, call)
	return nil
}

// write saves the calls of the trials that the test has now.
func (r *recording) write(t *Test) error {
	var out bytes.Buffer
	err := record.WriteLine(&out, r.header)
	for _, one := range t.Cases {
		for trial := range t.repeat() {
			for _, call := range shortened(r.calls[trialID{one.Name, trial + 1}]) {
				err = errors.Join(err, record.WriteLine(&out, call))
			}
		}
	}
	if err != nil {
		return err
	}
	// A rename leaves the old recording whole if the disk is full.
	path := t.RecordingPath()
	if err := os.WriteFile(path+".new", out.Bytes(), 0o644); err != nil { //nolint:gosec // It is a source file.
		return errors.Join(err, os.Remove(path+".new"))
	}
	return os.Rename(path+".new", path)
}

// shortened returns one trial's calls as a file has them.
func shortened(calls []*exchange) []exchange {
	const lookBack = 200
	short := make([]exchange, len(calls))
	for i, call := range calls {
		short[i] = *call
		for j := i - 1; j >= max(i-lookBack, 0) && call.Kind == standin.Model; j-- {
			if start := calls[j].Request; calls[j].Kind == call.Kind && len(start) < len(call.Request) && slices.Equal(start, call.Request[:len(start)]) {
				short[i].Continues, short[i].Request = j+1, call.Request[len(start):]
				break
			}
		}
	}
	return short
}

// inStableOrder sorts the calls of one Run by their place, so that parallel work is recorded alike each time.
func inStableOrder(calls []*exchange) {
	slices.SortStableFunc(calls, func(a, b *exchange) int { return compareKeys(a.Key, b.Key) })
}

// compareKeys puts round:2 before round:10.
func compareKeys(a, b record.Key) int {
	return slices.CompareFunc(strings.Split(string(a), "/"), strings.Split(string(b), "/"), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}
