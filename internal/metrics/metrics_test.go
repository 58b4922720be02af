package metrics_test

import (
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"dlqwatch/internal/metrics"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/snapshot/snapshottest"
)

var update = flag.Bool("update", false, "rewrite the golden scrape")

var noon = time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)

func estate() *snapshot.Snapshot { return snapshottest.Estate(noon, time.Hour) }

func scrape(t *testing.T, snap *snapshot.Snapshot) string {
	t.Helper()
	response := httptest.NewRecorder()
	metrics.Handler(func() *snapshot.Snapshot { return snap }, metrics.DroppedLogLines(func() uint64 { return 3 })).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if response.Code != http.StatusOK {
		t.Fatalf("the scrape answered %d: %s", response.Code, response.Body)
	}
	return response.Body.String()
}

func lint(t *testing.T, text string) {
	t.Helper()
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", err, problems)
	}
}

func TestGoldenScrape(t *testing.T) {
	const golden = "testdata/scrape.txt"
	text := scrape(t, estate())
	lint(t, text)
	got := regexp.MustCompile(`(?m)^(# \w+ )?(go_|process_|dlqwatch_build_info).*\n`).ReplaceAllString(text, "")
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("the scrape changed; if that is meant, run with -update (-want +got):\n%s", diff)
	}
}

func TestAScraperChoosesFormatAndCompression(t *testing.T) {
	protobuf := expfmt.NewFormat(expfmt.TypeProtoDelim)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Accept", string(protobuf))
	request.Header.Set("Accept-Encoding", "gzip")
	response := httptest.NewRecorder()
	metrics.Handler(estate).ServeHTTP(response, request)
	body, err := gzip.NewReader(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	var families []*dto.MetricFamily
	for decoder := expfmt.NewDecoder(body, protobuf); ; {
		family := new(dto.MetricFamily)
		if err := decoder.Decode(family); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		families = append(families, family)
	}
	// Gatherers applies all of a registry's checks.
	checked, err := prometheus.Gatherers{prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return families, nil })}.Gather()
	if want := strings.Count(scrape(t, estate()), "# TYPE") - 1; err != nil || len(checked) != want { // less the count of dropped log lines
		t.Errorf("%d metrics, want %d; error %v", len(checked), want, err)
	}
}

func TestBeforeTheFirstSnapshot(t *testing.T) {
	text := scrape(t, nil)
	for _, want := range []string{"dlqwatch_build_info{", `revision="`, "go_goroutines ", "process_cpu_seconds_total "} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in the scrape", want)
		}
	}
}

func TestUnknownHasNoSeries(t *testing.T) {
	snap := estate()
	snap.Sources[0].LastSuccess = time.Time{}
	text := scrape(t, snap)
	for series, want := range map[string]int{
		`dlqwatch_dlq_messages{dlq="dlq_events"`:                          0,
		`dlqwatch_dlq_arrivals_total{dlq="dlq_events"`:                    1,
		`dlqwatch_family_affected_keys{family="post-booking-case"`:        0,
		`dlqwatch_source_last_success_timestamp_seconds{source="events"}`: 0,
		`rule="support-divergence"`:                                       0,
		`dlqwatch_policy_violation{`:                                      2,
	} {
		if got := strings.Count(text, series); got != want {
			t.Errorf("%d series match %s, want %d", got, series, want)
		}
	}
}

func TestRepeatedEntriesGiveOneSeries(t *testing.T) {
	snap := estate()
	for _, f := range snap.Families {
		f.Problems = append(f.Problems, f.Problems...)
		f.Findings = append(f.Findings, f.Findings...)
		f.Consumers = append(f.Consumers, f.Consumers...)
	}
	snap.Families = append(snap.Families, snap.Families...)
	if got, want := strings.Count(scrape(t, snap), "\ndlqwatch_"), strings.Count(scrape(t, estate()), "\ndlqwatch_"); got != want {
		t.Errorf("%d series, want %d", got, want)
	}
}

func TestHostileLabelsStayLabels(t *testing.T) {
	snap := estate()
	snap.Families[0].DLQs[0].Reasons = map[string]int64{"a\xff": 1, "a\xfe": 1, "\"} 1\nforged{a=\"\\": 1}
	text := scrape(t, snap)
	lint(t, text)
	if strings.Contains(text, "\nforged") || strings.Count(text, "reason=\"a\uFFFD\"") != 1 {
		t.Errorf("a label escaped, or a series is repeated:\n%s", text)
	}
}

type discard struct{ http.ResponseWriter }

func (discard) Write(p []byte) (int, error) { return len(p), nil }

func BenchmarkScrape2000Consumers(b *testing.B) {
	snap := snapshottest.Crowd(noon, 2000)
	handler := metrics.Handler(func() *snapshot.Snapshot { return snap })
	request := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil)
	b.ReportAllocs()
	for b.Loop() {
		handler.ServeHTTP(discard{httptest.NewRecorder()}, request)
	}
}
