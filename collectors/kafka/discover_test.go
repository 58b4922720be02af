package kafka

import (
	"regexp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"dlqwatch/collectors"
)

func TestALoginLearnsWhetherTopicsMayBeHiddenFromIt(t *testing.T) {
	t.Parallel()
	b := realBroker(t)
	u, whole, trimmed := b.newUser(), b.topic(1), b.topic(1)
	b.produce(whole, 0, 2)
	b.produce(trimmed, 0, 2)
	var below kadm.Offsets
	below.AddOffset(trimmed, 0, 1, -1)
	_, err := b.admin.DeleteRecords(t.Context(), below)
	must(t, err)
	opened, err := Open(u.settings, newPlan())
	must(t, err)
	defer opened.Close()
	s := opened.(*source)
	wantHidden := func(want bool) {
		t.Helper()
		if got, err := s.MayHideStores(t.Context()); got != want || err != nil {
			t.Errorf("MayHideStores = %v, %v; want %v", got, err, want)
		}
	}

	u.grant(onTopic(mayRead, whole), onTopic(mayRead, trimmed))
	wantHidden(true)
	for name, sample := range s.SampleAll(t.Context(), []string{whole, trimmed}, 5) {
		if sample.Trimmed != (name == trimmed) || sample.Err != nil {
			t.Errorf("the sample of %s is %+v", name, sample)
		}
	}
	u.grant(onTopic(mayDescribe, "*"))
	wantHidden(false)
}

func TestAnOldTopicThatARightRevealsToAPatternIsNotNew(t *testing.T) {
	t.Parallel()
	b := realBroker(t)
	u, topic := b.newUser(), b.topic(1)
	b.produce(topic, 0, 2, stamped(time.Now().Add(-time.Hour)))
	b.produce(topic, 0, 1)
	plan := dlqPlan(topic, "")
	plan.DLQs[0].Target = matching("^" + regexp.QuoteMeta(topic))
	w := watch(t, u.settings, plan, collectors.LetterLane)
	expect(w, dlqOf, dlqView{Problems: kinds(Unmatched)})

	u.grant(onTopic(maySeeConfigs, topic), onTopic(mayRead, topic))
	w.restart()
	expect(w, dlqOf, dlqView{Pending: 3, Arrived: 1})
}
